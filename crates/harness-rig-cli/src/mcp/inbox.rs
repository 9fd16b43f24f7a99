//! The messages that one peer writes.

use std::io;

use rmcp::model::ErrorData;
use rmcp::transport::async_rw::{JsonRpcMessageCodec, JsonRpcMessageCodecError};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::{bytes::BytesMut, codec::Decoder};

use super::message::Message;

const MAX_MESSAGE_MIB: usize = 64;
const READ_BYTES: usize = 64 << 10;

/// Unlike a `FramedRead`, it goes on after a bad line.
pub(super) struct Inbox<R> {
    source: R,
    codec: JsonRpcMessageCodec<Message>,
    unread: BytesMut,
    has_ended: bool,
}

impl<R: AsyncRead + Unpin> Inbox<R> {
    pub(super) fn new(source: R) -> Self {
        let codec = JsonRpcMessageCodec::new_with_max_length(MAX_MESSAGE_MIB << 20);
        Self { source, codec, unread: BytesMut::new(), has_ended: false }
    }

    /// The next line's message, or what is wrong with the line. `None` at the end.
    ///
    /// A line that is too long is an error of the stream: its id is unknown, so whoever waits for it
    /// could be told in no other way.
    pub(super) async fn next(&mut self) -> io::Result<Option<Result<Message, ErrorData>>> {
        loop {
            match self.codec.decode(&mut self.unread) {
                Ok(Some(message)) => return Ok(Some(Ok(message))),
                Ok(None) if self.has_ended => return Ok(None),
                Ok(None) => self.fill().await?,
                Err(JsonRpcMessageCodecError::Serde(error)) => return Ok(Some(Err(fault(&error)))),
                Err(_) => {
                    return Err(io::Error::other(format!(
                        "a message is over {MAX_MESSAGE_MIB} MiB"
                    )));
                }
            }
        }
    }

    async fn fill(&mut self) -> io::Result<()> {
        self.unread.reserve(READ_BYTES);
        if self.source.read_buf(&mut self.unread).await? == 0 {
            self.has_ended = true;
            self.unread.extend_from_slice(b"\n");
        }
        Ok(())
    }
}

fn fault(error: &serde_json::Error) -> ErrorData {
    if error.is_data() {
        ErrorData::invalid_request("a line is not one JSON-RPC message", None)
    } else {
        ErrorData::parse_error("a line is not JSON", None)
    }
}
