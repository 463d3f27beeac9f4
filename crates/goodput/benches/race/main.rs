//! Races load generators against a server that knows when each request came and each first token left.
//!
//!     cargo bench --bench race -- --rate 100 --vllm-bench PATH --tokenizer NAME
//!     cargo bench --bench race -- --agents 1000 --rate 200 --input-tokens 100000 --aiperf PATH --tokenizer NAME
//!     cargo bench --bench race -- --dimensions 1024 --rate 5000 --vllm-bench PATH --tokenizer NAME

#[cfg(target_os = "linux")]
mod agents;
#[cfg(target_os = "linux")]
mod clients;
#[cfg(target_os = "linux")]
mod embeddings;
#[cfg(target_os = "linux")]
mod floor;
#[cfg(target_os = "linux")]
mod race;
#[cfg(target_os = "linux")]
mod sockets;
#[cfg(target_os = "linux")]
mod witness;
#[cfg(target_os = "linux")]
mod witnessed;

#[cfg(target_os = "linux")]
fn main() -> std::io::Result<()> {
    race::main()
}

#[cfg(not(target_os = "linux"))]
fn main() -> std::io::Result<()> {
    Err(std::io::Error::other("the race needs Linux, for its receive timestamps"))
}
