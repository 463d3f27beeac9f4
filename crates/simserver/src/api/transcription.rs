//! Transcription. The audio is not decoded: its size stands for its length, and the words are made up.

use hyper::Request;
use hyper::body::Incoming;
use serde_json::json;

use super::{Api, Either, Refusal, Response, bytes_of, refuse_for, reply, respond};
use crate::stream::Answer;
use crate::text::Writer;

/// A second of 16-bit audio at 16 kHz, and what Whisper reads and writes for it.
const BYTES_A_SECOND: usize = 32_000;
const INPUT_TOKENS_A_SECOND: usize = 50;
const OUTPUT_TOKENS_A_SECOND: usize = 3;
const ASKS_FOR_STREAM: &[u8] = b"name=\"stream\"\r\n\r\ntrue";

impl Api {
    pub(super) async fn transcribe(&self, request: Request<Incoming>) -> Result<Response, Refusal> {
        let form = bytes_of(request).await?;
        let seconds = form.len().div_ceil(BYTES_A_SECOND);
        let [input, output] =
            [INPUT_TOKENS_A_SECOND, OUTPUT_TOKENS_A_SECOND].map(|each| (each * seconds).max(1) as u32);
        refuse_for(self.draw_fault())?;
        let seat = self.submit(input, output, |_| None).await?;
        let (model, writer) = (self.config.models[0].clone(), Writer::new(seat.request, output, None));
        let answer = Answer {
            seat,
            model,
            is_chat: true,
            with_usage: true,
            input,
            output,
            fault: None,
            writer,
            sent: 0,
            ended: false,
        };
        if form.windows(ASKS_FOR_STREAM.len()).any(|part| part == ASKS_FOR_STREAM) {
            return Ok(respond("text/event-stream", Either::Right(answer)));
        }
        let text = &answer.whole().await["choices"][0]["message"]["content"];
        Ok(reply(&json!({"text": text, "usage": {"type": "duration", "seconds": seconds}})))
    }
}
