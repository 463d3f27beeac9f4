//! The least that a client can do: send on time, read each token as it comes, and parse nothing.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::Duration;

use mio::net::TcpStream;
use mio::{Events, Poll};

use crate::sockets::{now, receive, stamp_and_hurry, wait, watch};

/// Each request's time to its first token.
pub fn load(server: SocketAddr, rate: u32, requests: u32, input_tokens: u32) -> io::Result<Vec<Duration>> {
    let length = input_tokens as usize * 11 / 2;
    let request = format!(
        "POST /v1/chat/completions HTTP/1.1\r\ncontent-length: {length}\r\n\r\n{}",
        " ".repeat(length)
    );
    let (mut poll, mut events, mut buffer) = (Poll::new()?, Events::with_capacity(256), vec![0; 1 << 16]);
    // Beside each socket is when its request left, until its first token comes.
    let mut sockets = Vec::<(TcpStream, Option<Duration>)>::new();
    let (mut idle, mut ttfts, mut sent, mut ended) = (Vec::new(), Vec::new(), 0, 0);
    let start = now();
    while ended < requests {
        let due =
            if sent < requests { start + Duration::from_secs(sent.into()) / rate } else { Duration::MAX };
        if due <= now() {
            let key = idle.pop().unwrap_or(sockets.len());
            if key == sockets.len() {
                let socket = std::net::TcpStream::connect(server)?;
                stamp_and_hurry(&socket).and_then(|()| socket.set_nonblocking(true))?;
                sockets.push((TcpStream::from_std(socket), None));
                watch(&poll, &mut sockets[key].0, key)?;
            }
            sockets[key].1 = Some(now());
            sockets[key].0.write_all(request.as_bytes())?;
            sent += 1;
            continue;
        }
        wait(&mut poll, &mut events, due)?;
        for event in &events {
            let (socket, sent_at) = &mut sockets[event.token().0];
            let (bytes, stamp) = match receive(socket, &mut buffer) {
                Ok(([], _)) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                other => other?,
            };
            ttfts.extend(
                sent_at.take_if(|_| bytes.windows(5).any(|window| window == b"data:")).map(|at| stamp - at),
            );
            if bytes.ends_with(b"\r\n0\r\n\r\n") {
                idle.push(event.token().0);
                ended += 1;
            }
        }
    }
    Ok(ttfts)
}
