//! Results go to standard output, and everything else to standard error.

use std::io::{self, Write};

use crate::exit::Failure;

/// A reader that has gone away, as `head` does, is no error.
pub fn result(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::usage(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// One line, which may hold a server's text. A run goes on whether or not anyone can see it.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", render::printable(line));
}
