//! A trace that is a table, with an account of each of its columns.

use ledger::{Caveat, Nanos};
use workload::TraceRow;

use super::corpus::Corpus;
use super::scripts::{Lengths, Pauses, Recording};
use super::sessions::{Link, Sessions};
use super::{Contents, LONGEST_DELAY, MAX_TOKENS, blocks, units};
use crate::columns::{Name, Unread};
use crate::reader::file_name;
use crate::table::{Cells, Column, Field, Header, Object, Row, Schema, Table, is_blank, simplified};
use crate::{Input, Reader, Result};

const SCHEMA: Schema = Schema {
    fields: &[
        Field::time(
            "time",
            "timestamp due* submitted* arrival* arrived* time ts t start* sent* created* offset 时间 时间戳 到达时间 提交时间",
        ),
        Field::count(
            "input_tokens",
            "inputtokens contexttokens requesttokens inputlength prompttokens numprefilltokens inputtoks inputlen promptlen \
             promptlength isl input inputtokenstotal numinputtokens numprompttokens inputtokencount prompttokenscount \
             inputsequencelength in 输入词元数 输入长度",
        ),
        Field::count(
            "output_tokens",
            "outputtokens generatedtokens responsetokens outputlength completiontokens numdecodetokens outputtoks outputlen \
             osl output maxtokens maxoutputtokens maxcompletiontokens maxnewtokens numoutputtokens outputtokencount \
             outputtokenscount outputsequencelength out 输出词元数 输出长度",
        ),
        Field::count("history_tokens", "historytokens historylen historylength"),
        Field::count("prefix_tokens", "prefixlen prefixlength prefixtokens"),
        Field::text("hash_ids", "hashids blockhashes blockids"),
        Field::text("block_size", "blocksize"),
        Field::text("session_id", "sessionid session conversationid convid chatid threadid 会话id"),
        Field::text("parent_chat_id", "parentchatid"),
        Field::text("turn", "turn turnindex turnidx round roundidx roundindex 轮次"),
        Field::time("delay", "delay thinktime toolwaitafter interturndelay"),
        Field::text("attempts", "attempt status firsttoken* completed* ttft 状态 首字时间 完成时间"),
    ],
    fewest: 1,
    advice: "A trace has the columns time_s or timestamp, input_tokens and output_tokens. Name others with --map",
};
/// The fields that shape a replay, and that the reader of logs does not know.
const OWN_FIELDS: [&str; 4] = ["hash_ids", "history_tokens", "prefix_tokens", "delay"];
/// Words of columns that say how the recorded server did, which a replay finds out anew.
const OUTCOMES: &str =
    "latency duration elapsed tpot itl tbt finish finished end ended throughput cost error reason";

/// Whether a field in `--map`, `simplified`, is a trace's and no dataset's.
pub(crate) fn is_trace_field(name: &str) -> bool {
    ["time", "delay", "inputtokens", "historytokens", "prefixtokens", "hashids", "parentchatid"]
        .iter()
        .any(|it| name.starts_with(it))
}

/// Whether a file is a table of arrivals with a column of sessions.
pub(super) fn has_sessions(input: &Input, reader: &Reader) -> bool {
    Table::open(input, &SCHEMA, &reader.trace_map()).is_ok_and(|table| {
        let has = |field| table.header.get(field).is_some();
        has("session_id") && has("input_tokens") && !is_log(&table)
    })
}

/// The keys of a row that a table would take its time and its input length from. `None` if `--map` names either.
pub(super) fn time_and_length_keys(row: &Object, reader: &Reader) -> Option<[Option<String>; 2]> {
    let map = reader.trace_map();
    if map.iter().any(|(field, _)| is_trace_field(&simplified(field))) {
        return None;
    }
    let header = Header::new(&row.keys().collect(), SCHEMA.fields, &map).ok()?;
    Some(["time", "input_tokens"].map(|field| header.get(field).map(|column| header.name(column).into())))
}

/// A table's rows as they are written.
#[derive(Default)]
struct Written {
    rows: Vec<TraceRow>,
    blocks: Vec<u64>,
    /// These two have an entry for each row, if the table has their column.
    prefixes: Vec<u32>,
    links: Vec<Link>,
}

/// The columns that are read.
struct Columns {
    time: Option<Column>,
    input: Option<Column>,
    output: Option<Column>,
    prefix: Option<Column>,
    hashes: Option<Column>,
    session: Option<Column>,
    parent: Option<Column>,
    turn: Option<Column>,
    delay: Option<Column>,
}

impl Reader {
    /// `None` for a log of attempts, whose retries are no new arrivals. Without `is_replayed`, only the lengths are read.
    pub(super) fn trace_of_table(&mut self, input: &Input, is_replayed: bool) -> Result<Option<Contents>> {
        let mut corpus = Corpus::default();
        let contents = self.read_table(input, is_replayed, &mut corpus, false)?;
        let scripts = corpus.finish(self);
        Ok(contents.map(|contents| Contents { scripts, ..contents }))
    }

    /// Adds the sessions of a table that is one of a folder's files.
    pub(super) fn add_table(&mut self, input: &Input, corpus: &mut Corpus) -> Result<()> {
        self.read_table(input, true, corpus, true).map(drop)
    }

    /// Its sessions go to `corpus` if any has a second turn, or if it `is_in_folder` with others that may.
    fn read_table(
        &mut self,
        input: &Input,
        is_replayed: bool,
        corpus: &mut Corpus,
        is_in_folder: bool,
    ) -> Result<Option<Contents>> {
        let mut table = Table::open(input, &SCHEMA, &self.trace_map())?;
        let names = table.header.names.clone();
        table.header.columns.retain(|column| !self.options.ignores(&names[column.index]));
        let mut unread = Unread::default();
        if is_log(&table) {
            let own = OWN_FIELDS.iter().filter_map(|field| table.header.get(field)).filter(|_| is_replayed);
            own.for_each(|column| unread.add(&names[column.index]));
            self.account(&input.path, unread);
            return Ok(None);
        }
        let cells = table.cells(&self.options)?;
        let (columns, is_unit_assumed) = self.trace_columns(&table, &cells, is_replayed)?;
        let mut doubted = self.doubted_columns(&table, &cells, &columns, is_replayed);
        let stated_block =
            table.sample.iter().find_map(|row| row.text(table.header.get("block_size"))?.parse().ok());
        let is_by_clock = lacks_dates(&table, &cells, columns.time);
        let mut written = Written::default();
        let doubts = table.each_row(|row| {
            doubted.retain(|&column| {
                let cell = row.get(column);
                let is_nothing = is_blank(cell) || matches!(cell, "0" | "0.0" | "[]");
                if !is_nothing {
                    unread.add(&names[column.index]);
                }
                is_nothing
            });
            written.add(row, &cells, &columns)
        })?;
        doubts.iter().for_each(|doubt| self.note(&input.path, &doubt.message));

        let is_prefix_added = columns.prefix.is_some_and(|prefix| {
            let is_added = written.add_prefixes(prefix.field == "history_tokens" || has_tool_waits(&table));
            if is_added {
                self.note(
                    &input.path,
                    format!("a prompt is `{}` and the input together", names[prefix.index]),
                );
            }
            is_added
        });
        let Written { mut rows, blocks, links, prefixes } = written;
        if is_by_clock {
            pass_midnights(&mut rows, &links);
        }
        let has_delays = links.iter().any(|link| link.delay > Some(Nanos::ZERO));
        // AIPerf sends the turns of Mooncake's layout in the file's order. Other tables may be sorted any way.
        let is_in_order = columns.input.is_some_and(|input| names[input.index] == "input_length");
        let sessions = Sessions::new(links, &rows, is_in_order)
            .map_err(|(row, problem)| input.row_error(rows[row].number.into(), problem))?;
        let block_tokens = self.block_tokens(input, &rows, stated_block, columns.session.is_some())?;
        if let (true, Some(time @ Column { unit: Some(unit), .. })) = (is_unit_assumed, columns.time)
            && let Some(doubt) = units::doubt(&rows, unit, block_tokens == blocks::USUAL)
        {
            let name = &names[time.index];
            return Err(input.error(format!(
                "column `{name}` has no unit, and {doubt}. Name the unit, with --map 'time_s={name}' for seconds or \
                 --map 'time_ms={name}' for milliseconds"
            )));
        }
        let is_timed = columns.time.is_some();
        let mut contents = Contents { blocks, block_tokens, is_timed, ..rows.into() };
        if let Some((time, row)) = columns.time.zip(sessions.untimed_opening()) {
            let problem = "the empty cell leaves the request incomplete. Fill it in, or remove the row";
            return Err(cells.error_at(contents.rows[row].number.into(), time, problem));
        }
        let has_timed_turns = sessions.has_timed_turns(&contents.rows);
        let waits = sessions.has_turns() && !has_timed_turns && (has_delays || is_prefix_added);
        let is_given_whole = self.options.is_turn_whole()?;
        let is_conversation = waits || sessions.has_untimed_turns();
        let holds_history = is_given_whole.unwrap_or_else(|| {
            columns.prefix.is_some()
                || columns.parent.is_some()
                || columns.input.is_some_and(|input| Name::new(&names[input.index]).has("total"))
                || !contents.blocks.is_empty()
                    && !sessions.ids_are_of_additions(&contents.rows, &contents.blocks)
                || sessions.inputs_hold_history(&contents.rows)
        });
        let delays_follow = has_tool_waits(&table) || sessions.delays_follow();
        let has_sessions = sessions.has_turns() || !sessions.orphans.is_empty() || is_in_folder;
        let recording = Recording {
            input,
            sessions: &sessions,
            rows: &contents.rows,
            blocks: &contents.blocks,
            block_tokens,
            prefixes: &prefixes,
            lengths: match holds_history && columns.input.is_some() {
                true => Lengths::WithHistory,
                false if is_conversation || is_given_whole.is_some() => Lengths::Added,
                false => Lengths::Whole,
            },
            pauses: match (is_conversation, delays_follow) {
                (false, _) => Pauses::Times,
                (true, false) => Pauses::OwnRow,
                (true, true) => Pauses::PreviousRow,
            },
            is_agentic: has_tool_waits(&table),
        };
        if has_sessions && columns.session.is_some() && (columns.input.is_some() || is_conversation) {
            recording.add_to(corpus)?;
            let links_prompts = [columns.hashes, columns.parent, columns.prefix].iter().any(Option::is_some);
            corpus.scripts.is_table_of_arrivals = !(is_in_folder
                || is_in_order
                || is_conversation
                || links_prompts
                || is_given_whole.is_some());
        } else if columns.session.and(columns.hashes).is_some() {
            recording.check(corpus)?;
        } else if let Some(prefix) = columns.prefix
            && is_replayed
            && !is_prefix_added
            && columns.hashes.is_none()
            && prefixes.iter().any(|&it| it > 0)
        {
            // Only a session has an earlier prompt to share the prefix with.
            unread.add(&names[prefix.index]);
        }
        if is_conversation {
            self.note(&input.path, note_on_turns(holds_history));
            contents.rows = sessions.members.iter().map(|rows| contents.rows[rows[0]].clone()).collect();
            columns.time.iter().filter(|_| has_timed_turns).for_each(|time| unread.add(&names[time.index]));
        } else if let (true, Some(delay)) = (has_delays, columns.delay) {
            unread.add(&names[delay.index]);
        }
        self.account(&input.path, unread);
        Ok(Some(contents))
    }

    /// The columns to read, and whether the unit of the times is only their publisher's usual one.
    fn trace_columns(&mut self, table: &Table, cells: &Cells, is_replayed: bool) -> Result<(Columns, bool)> {
        let get = |field| table.header.get(field);
        let replayed = |field| if is_replayed { get(field) } else { None };
        // One of TraceLab's two layouts calls the session `id`.
        let id = table.header.names.iter().position(|name| name == "id" && has_tool_waits(table));
        let id = id.zip(replayed("turn")).map(|(index, turn)| Column { index, ..turn });
        // Bailian's `chat_id` names a request, which others name as their parent.
        let chat = table
            .header
            .names
            .iter()
            .position(|name| simplified(name) == "chatid" && !self.options.ignores(name));
        let chat = chat.zip(replayed("parent_chat_id")).map(|(index, parent)| Column { index, ..parent });
        let session = chat.or(replayed("session_id")).or(id);
        let time = replayed("time").map(|time| units::of_arrivals(table, cells, time));
        if is_replayed && time.is_none() && session.is_none() {
            let problem = format!("it has no column of times. {}, or give it as --lengths", SCHEMA.advice);
            return Err(table.input.error(problem));
        }
        for field in ["input_tokens", "output_tokens"] {
            if is_replayed && get(field).is_none() {
                let note = format!("no column holds {field}, so the flags give them. --map names one");
                self.note(&table.input.path, note);
            }
        }
        let columns = Columns {
            time: time.map(|(column, _)| column),
            input: get("input_tokens"),
            output: get("output_tokens"),
            prefix: get("history_tokens").or(get("prefix_tokens")),
            hashes: replayed("hash_ids"),
            session,
            parent: get("parent_chat_id"),
            turn: get("turn"),
            delay: session.and(get("delay")).map(|delay| units::of_delays(table, cells, delay)),
        };
        Ok((columns, time.is_some_and(|(_, is_assumed)| is_assumed)))
    }

    /// The columns that are not read, and that may matter if they hold anything.
    fn doubted_columns(
        &self,
        table: &Table,
        cells: &Cells,
        read: &Columns,
        is_replayed: bool,
    ) -> Vec<Column> {
        let Some(&any) = table.header.columns.first() else { return Vec::new() };
        let at = |index| Column { index, ..any };
        let is_sum = |row: &Row, index: usize| {
            let count = |column| cells.count(row, column).ok().flatten().map(u64::from);
            let total = count(Some(at(index)));
            count(read.input)
                .zip(count(read.output))
                .is_some_and(|(input, output)| total == Some(input + output))
        };
        let is_doubted = |&(index, heading): &(usize, &String)| {
            let name = Name::new(heading);
            match table.header.columns.iter().find(|column| column.index == index).map(|column| column.field)
            {
                Some("delay") => is_replayed && read.delay.is_none(),
                Some("prefix_tokens") => table.header.get("history_tokens").is_some(),
                Some(_) => false,
                None if heading.is_empty() || self.options.ignores(heading) => false,
                None if name.has("total sum 总词元数")
                    && table.sample.iter().all(|row| is_sum(row, index)) =>
                {
                    false
                }
                None if name.has(OUTCOMES) && !name.is_of_request() || simplified(heading) == "e2e" => false,
                None if !is_replayed && name.has("time timestamp arrival arrived") => false,
                None if name.ends_in("date day 日期") && lacks_dates(table, cells, read.time) => {
                    table.sample.len() > 1000
                        || table.sample.iter().any(|row| row.get(at(index)) != table.sample[0].get(at(index)))
                }
                None => !table.sample.iter().all(|row| name.is_harmless(row.raw(at(index)))),
            }
        };
        table.header.names.iter().enumerate().filter(is_doubted).map(|(index, _)| at(index)).collect()
    }

    /// The size of a prefix block: the user's, else the file's own, else the one that the lengths show.
    fn block_tokens(
        &mut self,
        input: &Input,
        rows: &[TraceRow],
        stated: Option<u32>,
        has_sessions: bool,
    ) -> Result<u32> {
        if let Some(tokens) =
            self.options.setting("block_size", 1..=MAX_TOKENS)?.or(stated.filter(|&it| it > 0))
        {
            return Ok(tokens);
        }
        let blocks::BlockSize { tokens, is_certain } = blocks::size(rows, has_sessions);
        if !is_certain {
            self.caveats.push(Caveat::AssumedBlocks { file: file_name(&input.path), tokens });
        } else if tokens != blocks::USUAL {
            self.note(
                &input.path,
                format!("the prompts' lengths show that a prefix block is {tokens} tokens"),
            );
        }
        Ok(tokens)
    }
}

/// How the lengths of later turns were understood, and how to say otherwise.
fn note_on_turns(holds_history: bool) -> String {
    let (meaning, other) = if holds_history {
        ("its whole prompt", "new")
    } else {
        ("what it adds to the conversation", "whole")
    };
    format!(
        "each session is a conversation, and a turn's input is {meaning}. --map turn_input={other} says otherwise"
    )
}

/// Whether it records attempts. A `status` beside a trace's own `time` does not show that, and no log has that heading.
fn is_log(table: &Table) -> bool {
    let is_named = |field, name: &str| {
        table.header.get(field).is_some_and(|column| Name::new(table.header.name(column)).has_only(name))
    };
    let is_trace = is_named("attempts", "status 状态") && is_named("time", "time s ms us ns");
    table.header.get("attempts").is_some() && !is_trace
}

fn lacks_dates(table: &Table, cells: &Cells, time: Option<Column>) -> bool {
    time.is_some_and(|time| cells.lacks_date(&table.sample[0], time))
}

/// Moves times of day on by a day wherever the clock goes back by more than half of one.
fn pass_midnights(rows: &mut [TraceRow], links: &[Link]) {
    const DAY: Nanos = Nanos::from_secs(86_400);
    let (mut midnight, mut last) = (Nanos::ZERO, Nanos::ZERO);
    for (index, row) in rows.iter_mut().enumerate() {
        if links.get(index).is_none_or(|link| link.has_time) {
            if last - row.at > DAY.scaled(0.5) {
                midnight += DAY;
            }
            (last, row.at) = (row.at, row.at + midnight);
        }
    }
}

/// Whether it has TraceLab's layout, in which a delay follows its row and the input does not include the prefix.
fn has_tool_waits(table: &Table) -> bool {
    table
        .header
        .get("delay")
        .is_some_and(|delay| simplified(table.header.name(delay)).starts_with("toolwaitafter"))
}

impl Written {
    fn add(&mut self, row: &Row, cells: &Cells, columns: &Columns) -> Result<()> {
        let blank = |column| cells.incomplete(row, column, "request");
        let count = |column: Column| match cells.count(row, Some(column))? {
            Some(length) if length > MAX_TOKENS => {
                Err(cells.error(row, column, "is more than ten million tokens. Correct it"))
            }
            length => Ok(length),
        };
        let length = |column: Column| count(column)?.ok_or_else(|| blank(column));
        let first_block = self.blocks.len() as u32;
        if let Some((column, ids)) = columns.hashes.zip(row.text(columns.hashes)) {
            let refuse = |_| cells.error(row, column, "is not a list of whole numbers. Correct it");
            for id in ids.split(['[', ']', ',', ' ', ';', '\n', '"']).filter(|id| !id.is_empty()) {
                self.blocks.push(id.trim_end_matches(".0").parse::<i128>().map_err(refuse)? as u64);
            }
        }
        let at = cells.time(row, columns.time)?;
        if columns.session.is_some() {
            let delay = cells.time(row, columns.delay)?;
            if let Some((column, delay)) = columns.delay.zip(delay)
                && !(Nanos::ZERO..=LONGEST_DELAY).contains(&delay)
            {
                return Err(cells.error(row, column, "is not a delay from 0 to 31 days. Correct it"));
            }
            let session = row.text(columns.session).map(str::to_owned);
            let turn = row.text(columns.turn).and_then(|turn| turn.parse().ok());
            let parent = row.text(columns.parent).map(|id| id.trim_end_matches(".0").to_owned());
            self.links.push(Link { session, parent, turn, delay, has_time: at.is_some() });
        } else if let (Some(time), None) = (columns.time, at) {
            return Err(blank(time));
        }
        if let Some(prefix) = columns.prefix {
            self.prefixes.push(count(prefix)?.unwrap_or(0));
        }
        self.rows.push(TraceRow {
            number: row.number as u32,
            at: at.unwrap_or_default(),
            input: columns.input.map(length).transpose()?,
            output: columns.output.map(length).transpose()?,
            blocks: first_block..self.blocks.len() as u32,
        });
        Ok(())
    }

    /// Adds each prefix to its input, if it is known to lie outside it or any is too long to lie inside.
    fn add_prefixes(&mut self, is_outside: bool) -> bool {
        let is_longer =
            |(row, &prefix): (&TraceRow, &u32)| row.input.is_some_and(|input| (1..prefix).contains(&input));
        let is_outside = is_outside || self.rows.iter().zip(&self.prefixes).any(is_longer);
        if is_outside {
            for (row, prefix) in self.rows.iter_mut().zip(&self.prefixes) {
                row.input = row.input.map(|input| (input + prefix).min(MAX_TOKENS));
            }
        }
        is_outside
    }
}
