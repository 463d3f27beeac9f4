//! Tables of static batches: MindIE's ModelTest, llama-batched-bench and Splitwise.

use std::path::Path;

use ledger::{Batch, InputTokens, OutputTokens};
use words::Finding;

use crate::number::Unit;
use crate::table::{Column, Field, Schema, Table, simplified};
use crate::{Reader, Result};

const LABELS: [&str; 4] = ["label", "model", "hardware", "tensor_parallel"];
const SCHEMA: Schema = Schema {
    fields: &[
        Field::count("batch", "batch batchsize bs b pl 批大小 批量 批次大小 批处理大小"),
        Field::count(
            "input_tokens",
            "inputtokens inseq promptsize pp seqlenin inputlen inputlength prompttokens 输入词元数 输入长度 输入序列长度 输入token数",
        ),
        Field::count(
            "output_tokens",
            "outputtokens outseq tokensize tg seqlenout outputlen outputlength 输出词元数 输出长度 输出序列长度 输出token数",
        ),
        Field::time("total", "total totaltime e2etime t 总时间 总耗时"),
        Field::time(
            "first",
            "first firsttoken firsttokentime ttft prompttime tpp 首字时间 首词元时间 首token时间 首token耗时 首token延迟",
        ),
        Field::time(
            "per_token",
            "pertoken nonfirsttokentime tokentime tpot 非首字时间 非首token时间 非首token耗时 非首token延迟",
        ),
        Field::count("kv", "nkv"),
        Field::text("label", "label 标签"),
        Field::text("model", "model 模型"),
        Field::text("hardware", "hardware 硬件"),
        Field::text("tensor_parallel", "tensorparallel tp"),
    ],
    fewest: 3,
    advice: "A table of batches has the columns batch, input_tokens, output_tokens and total_s, and may have first_ms and \
             per_token_ms, along its top or down its side. Name others with --map",
};

impl Reader {
    /// Reads a table of static batches, with any warnings about the file.
    pub fn batches(&mut self, path: &Path) -> Result<(Vec<Batch>, Vec<Finding>)> {
        self.read(path, |reader, input| {
            let mut table = Table::open_either_way(input, &SCHEMA, &reader.options.map)?;
            let cells = table.cells(&reader.options)?;
            let header = table.header.clone();
            let is_named = |field, name: &str| {
                header.get(field).is_some_and(|column| simplified(header.name(column)) == name)
            };
            let is_splitwise = is_named("input_tokens", "promptsize");
            let is_llama = is_named("output_tokens", "tg");
            // These two tools leave the unit out of the header.
            let usual = if is_splitwise { Some(Unit::MILLISECOND) } else { is_llama.then_some(Unit::SECOND) };
            let column =
                |field| header.get(field).map(|column| Column { unit: column.unit.or(usual), ..column });
            let needed = |field| {
                column(field)
                    .ok_or_else(|| input.error(format!("it has no column for {field}. {}", SCHEMA.advice)))
            };
            let (size, prompt, answer, total) =
                (needed("batch")?, needed("input_tokens")?, needed("output_tokens")?, needed("total")?);

            let mut batches = Vec::new();
            let findings = table.each_row(|row| {
                let blank = |column| cells.incomplete(row, column, "batch");
                let count = |column| cells.count(row, Some(column))?.ok_or_else(|| blank(column));
                let label = LABELS.into_iter().filter_map(|field| {
                    let value = row.text(column(field))?;
                    Some(if field == "tensor_parallel" { format!("tp{value}") } else { value.to_owned() })
                });
                let (batch, input_tokens, output_tokens) = (count(size)?, count(prompt)?, count(answer)?);
                let if_shared = u64::from(input_tokens) + u64::from(batch) * u64::from(output_tokens);
                let batch = Batch {
                    label: label.collect::<Vec<_>>().join(" "),
                    batch,
                    input_tokens: InputTokens(input_tokens),
                    output_tokens: OutputTokens(output_tokens),
                    total_ns: cells.time(row, Some(total))?.ok_or_else(|| blank(total))?,
                    first_ns: cells.time(row, column("first"))?,
                    per_token_ns: cells.time(row, column("per_token"))?,
                    decodes_every_token: is_llama,
                    shares_prompt: batch > 1
                        && cells.count(row, column("kv"))?.is_some_and(|held| u64::from(held) == if_shared),
                };
                if let Some(problem) = batch.contradiction() {
                    return Err(cells.error_at(row.number, total, problem));
                }
                batches.push(batch);
                Ok(())
            })?;
            Ok((batches, findings))
        })
    }
}
