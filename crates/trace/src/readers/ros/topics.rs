//! What both bag formats share: matching the requested signals with topics, and decoding their messages.

use std::collections::HashMap;
use std::io;

use super::message::MessageType;
use crate::readers::context::{Context, Stream};
use crate::{Address, Fault, MAX_MESSAGE_BYTES, Picker, TREE_LOG_TOPIC};

const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

pub(super) struct Topics {
    /// For each requested signal; `None` if its name is not an address.
    addresses: Vec<Option<Address>>,
    topics: Vec<Topic>,
    /// The index in `topics` of each name.
    indices: HashMap<String, usize>,
    /// The time of the first message in nanoseconds. Subtracting it keeps the times exact as floats.
    origin: Option<i64>,
}

struct Topic {
    stream: Stream,
    /// Each with its signal's index, and the number of messages that it could not decode.
    pickers: Vec<(usize, Picker, u64)>,
    is_tree_log: bool,
}

fn is_same_topic(a: &str, b: &str) -> bool {
    a.trim_start_matches('/') == b.trim_start_matches('/')
}

impl Topics {
    pub fn new(context: &mut Context) -> Self {
        let signals = context.signals.iter().enumerate();
        let parse = |(index, signal): (usize, &String)| {
            signal.parse().map_err(|fault| context.fail(index, fault)).ok()
        };
        let addresses = signals.map(parse).collect();
        Self { addresses, topics: Vec::new(), indices: HashMap::new(), origin: None }
    }

    /// Registers a topic, and returns its index. An `Err` type is the reason why its messages cannot be decoded.
    pub fn add(
        &mut self,
        name: &str,
        message_type: Result<&MessageType, &str>,
        context: &mut Context,
    ) -> io::Result<usize> {
        if let Some(&index) = self.indices.get(name) {
            return Ok(index);
        }
        let signals = message_type.map_or_else(|_| vec![name.into()], |known| known.list_signals(name));
        let is_tree_log = name.rsplit('/').next() == Some(TREE_LOG_TOPIC);
        let mut topic = Topic { stream: context.add_group(signals)?, pickers: Vec::new(), is_tree_log };
        for (index, address) in self.addresses.iter().enumerate() {
            let Some(address) = address.as_ref().filter(|address| is_same_topic(&address.topic, name)) else {
                continue;
            };
            let signal = &context.signals[index];
            context.mark_found(index);
            let message_type = message_type.map_err(|cause| Fault::unusable(signal, cause));
            match message_type.and_then(|known| Picker::with_type(known, address, signal)) {
                Ok(picker) => topic.pickers.push((index, picker, 0)),
                Err(fault) => context.fail(index, fault),
            }
        }
        self.indices.insert(name.into(), self.topics.len());
        self.topics.push(topic);
        Ok(self.topics.len() - 1)
    }

    pub fn is_requested(&self, topic: usize) -> bool {
        !self.topics[topic].pickers.is_empty() || self.topics[topic].is_tree_log
    }

    /// `data` is needed only if the topic is requested.
    pub fn process_message(&mut self, topic: usize, nanoseconds: i64, data: &[u8], context: &mut Context) {
        let time = nanoseconds.wrapping_sub(*self.origin.get_or_insert(nanoseconds)) as f64 / 1e9;
        let is_compressed = self.is_requested(topic) && data.starts_with(ZSTD_MAGIC);
        let Topic { stream, pickers, is_tree_log } = &mut self.topics[topic];
        context.emit(stream, time, |_| None);
        let decompressed = is_compressed.then(|| decompress(data).unwrap_or_default());
        if *is_tree_log
            && context.info.tree_log.record_nav2_message(decompressed.as_deref().unwrap_or(data)).is_none()
        {
            context.note_damage(|| format!("{time:.3} s"));
        }
        for (signal, picker, failure_count) in pickers {
            match picker.pick_samples(decompressed.as_deref().unwrap_or(data)) {
                Ok(samples) => samples.into_iter().for_each(|value| context.push(*signal, time, value)),
                Err(_) => {
                    *failure_count += 1;
                    context.note_damage(|| format!("{time:.3} s"));
                }
            }
        }
    }

    /// Fails the signals whose topic never appeared, and those whose messages often do not fit their type.
    pub fn finish(self, context: &mut Context) {
        for Topic { stream, pickers, .. } in &self.topics {
            let message_count = context.info.groups[stream.group].sample_count;
            for (signal, _, failure_count) in pickers.iter().filter(|picker| 5 * picker.2 > message_count) {
                let cause = format!(
                    "cannot be decoded in {failure_count} of its {message_count} messages, which do not fit their type"
                );
                context.fail(*signal, Fault::unusable(&context.signals[*signal], cause));
            }
        }
        for (signal, address) in self.addresses.iter().enumerate() {
            let names = || self.indices.keys().map(String::as_str);
            if let Some(Address { topic, .. }) = address
                && !names().any(|name| is_same_topic(name, topic))
            {
                context.fail(signal, Fault::unknown("topic", topic, names()));
            }
        }
    }
}

/// A message of a bag that was recorded with `--compression-mode message`.
fn decompress(data: &[u8]) -> io::Result<Vec<u8>> {
    let mut message = Vec::new();
    io::copy(&mut io::Read::take(zstd::Decoder::with_buffer(data)?, MAX_MESSAGE_BYTES as u64), &mut message)?;
    Ok(message)
}
