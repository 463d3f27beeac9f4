"""Writes a SmolLM2 checkpoint from the Hugging Face hub as an F16 GGUF file.

conda-forge's llama.cpp comes without a converter that can.

usage: make_gguf.py HUB_NAME OUT.gguf
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

Json = dict[str, Any]
Weights = NDArray[np.float32]


def read_json(model: str, name: str) -> Json:
    document: Json = json.loads(Path(hf_hub_download(model, name)).read_text(encoding="utf-8"))
    return document


def tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """numpy has no bfloat16, which is the upper half of a float32."""
    contents = np.memmap(path, dtype=np.uint8, mode="r")
    data_start = 8 + int.from_bytes(contents[:8].tobytes(), "little")
    for name, entry in json.loads(contents[8:data_start].tobytes()).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 checkpoints are supported")
        first, end = (data_start + offset for offset in entry["data_offsets"])
        widened = np.left_shift(contents[first:end].view("<u2"), 16, dtype=np.uint32)
        yield name, widened.view(np.float32).reshape(entry["shape"])


def interleave_halves(weights: Weights, heads: int) -> Weights:
    """The checkpoint rotates row i of a head with row i + half, and llama.cpp rotates neighbours."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1)
    return weights[rows.swapaxes(1, 2).ravel()]


def describe_model(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    for add, key in [
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_eos_token_id, "eos_token_id"),
    ]:
        add(config[key])


def describe_tokenizer(writer: gguf.GGUFWriter, model: str) -> None:
    tokenizer = read_json(model, "tokenizer.json")
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        if added["special"]:
            kinds[added["id"]] = gguf.TokenType.CONTROL
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(merge) if isinstance(merge, list) else merge for merge in merges])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(model, "tokenizer_config.json")["chat_template"])


def main(model: str, out: str) -> None:
    config = read_json(model, "config.json")
    writer = gguf.GGUFWriter(out, "llama")
    describe_model(writer, config)
    describe_tokenizer(writer, model)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in tensors(Path(hf_hub_download(model, "model.safetensors"))):
        if heads := rotated.get(name.split(".")[-2]):
            weights = interleave_halves(weights, heads)
        renamed = names.get_name(name, try_suffixes=[".weight"]) or sys.exit(f"GGUF has no name for {name}")
        writer.add_tensor(renamed, weights.astype(np.float16 if weights.ndim > 1 else np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
