//! Who is subscribed to what, and delivering messages to them.

use bytes::Bytes;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::engine::clients::memory::size_of_name;
use crate::engine::{Client, ClientSlot, Engine};
use crate::resp::Output;
use crate::text::glob::Pattern;

/// From this size on, subscribers share one copy of a message.
const SHARED_PAYLOAD: usize = 4096;

/// What can be subscribed to. Each kind has names of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopicKind {
    Channel,
    Pattern,
    Shard,
}

impl TopicKind {
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];
}

#[derive(Debug, Default)]
struct Topic {
    /// Dense, for delivery, and indexed, for removal.
    subscribers: IndexSet<ClientSlot, RandomState>,
    pattern: Option<Box<Pattern>>,
}

/// A client's topics, by kind.
pub(in crate::engine) type Subscriptions = [IndexSet<Box<[u8]>, RandomState>; 3];

#[derive(Debug, Default)]
pub struct PubSub {
    /// By kind. Every topic has a subscriber.
    topics: [IndexMap<Box<[u8]>, Topic, RandomState>; 3],
}

impl PubSub {
    pub fn is_idle(&self) -> bool {
        self.topics.iter().all(IndexMap::is_empty)
    }

    pub fn topics(&self, kind: TopicKind) -> impl ExactSizeIterator<Item = &[u8]> {
        self.topics[kind as usize].keys().map(|name| &**name)
    }

    pub fn subscribers(&self, kind: TopicKind, name: &[u8]) -> usize {
        self.topics[kind as usize].get(name).map_or(0, |topic| topic.subscribers.len())
    }
}

impl Client {
    #[inline]
    pub fn is_subscriber(&self) -> bool {
        self.subscriptions.is_some()
    }

    pub fn subscription_count(&self, kind: TopicKind) -> usize {
        self.subscriptions.as_ref().map_or(0, |topics| topics[kind as usize].len())
    }

    pub fn last_subscription(&self, kind: TopicKind) -> Option<Box<[u8]>> {
        self.subscriptions.as_ref()?[kind as usize].last().cloned()
    }
}

struct Message<'a> {
    channel: &'a [u8],
    payload: &'a [u8],
    /// The payload again, once there is a copy that outputs can refer to.
    shared: Option<Bytes>,
}

/// Whether a channel's name fits a pattern. Unlike the empty key, the empty name fits no wildcard.
pub fn channel_matches(pattern: &Pattern, channel: &[u8]) -> bool {
    pattern.matches(channel) && (!channel.is_empty() || pattern.literal().is_some())
}

impl<S> Engine<S> {
    /// `pattern` is the compiled name, for that kind of topic.
    pub fn subscribe(
        &mut self,
        slot: ClientSlot,
        kind: TopicKind,
        name: &[u8],
        pattern: Option<Box<Pattern>>,
    ) {
        let client = &mut self.clients[slot];
        if client.subscriptions.get_or_insert_default()[kind as usize].insert(name.into()) {
            client.subscriptions_size += size_of_name(name);
        }
        let topic = self.pubsub.topics[kind as usize].entry(name.into());
        topic.or_insert_with(|| Topic { pattern, ..Topic::default() }).subscribers.insert(slot);
        self.refresh_observers();
    }

    pub fn unsubscribe(&mut self, slot: ClientSlot, kind: TopicKind, name: &[u8]) {
        let subscriptions = &mut self.clients[slot].subscriptions;
        if !subscriptions.as_mut().is_some_and(|own| own[kind as usize].swap_remove(name)) {
            return;
        }
        subscriptions.take_if(|own| own.iter().all(IndexSet::is_empty));
        self.clients[slot].subscriptions_size -= size_of_name(name);
        let topics = &mut self.pubsub.topics[kind as usize];
        let subscribers = &mut topics[name].subscribers;
        subscribers.swap_remove(&slot);
        if subscribers.is_empty() {
            topics.swap_remove(name);
            if topics.len() < topics.capacity() / 8 {
                topics.shrink_to(64.max(topics.len() * 2));
            }
        }
        self.refresh_observers();
    }

    /// Tells the subscribers that they no longer are.
    pub(in crate::engine) fn close_shard_channel(&mut self, name: &[u8]) {
        let topic = &self.pubsub.topics[TopicKind::Shard as usize][name];
        for slot in topic.subscribers.iter().copied().collect::<Vec<_>>() {
            self.unsubscribe(slot, TopicKind::Shard, name);
            let left = self.clients[slot].subscription_count(TopicKind::Shard);
            self.push(slot, |out| {
                out.push(3);
                out.bulk(b"sunsubscribe");
                out.bulk(name);
                out.count(left);
            });
        }
    }

    pub fn unsubscribe_from_all(&mut self, slot: ClientSlot) {
        for kind in TopicKind::ALL {
            while let Some(name) = self.clients[slot].last_subscription(kind) {
                self.unsubscribe(slot, kind, &name);
            }
        }
    }

    /// Returns the number of deliveries. `shared` is the payload, if it can be kept by reference.
    pub fn publish(
        &mut self,
        kind: TopicKind,
        channel: &[u8],
        payload: &[u8],
        shared: Option<&Bytes>,
    ) -> usize {
        let mut message = Message { channel, payload, shared: shared.cloned() };
        let topic = self.pubsub.topics[kind as usize].get_index_of(channel);
        let mut deliveries = topic.map_or(0, |index| self.deliver(kind, index, &mut message));
        if kind == TopicKind::Channel {
            for index in 0..self.pubsub.topics[TopicKind::Pattern as usize].len() {
                let pattern = &self.pubsub.topics[TopicKind::Pattern as usize][index].pattern;
                if pattern.as_ref().is_some_and(|pattern| channel_matches(pattern, channel)) {
                    deliveries += self.deliver(TopicKind::Pattern, index, &mut message);
                }
            }
        }
        deliveries
    }

    fn deliver(&mut self, kind: TopicKind, index: usize, message: &mut Message<'_>) -> usize {
        // A push may kill its client, but that stays subscribed until its connection has closed.
        let topics = &mut self.pubsub.topics[kind as usize];
        let (name, topic) = topics.get_index_mut(index).expect("it was found");
        let subscribers = std::mem::take(&mut topic.subscribers);
        // The message is encoded once, for all subscribers and both protocols.
        let mut frame = Output::default();
        frame.borrow_buffer(&mut self.spare_buffers);
        match kind {
            TopicKind::Channel => frame.copy(b"*3\r\n$7\r\nmessage\r\n"),
            TopicKind::Shard => frame.copy(b"*3\r\n$8\r\nsmessage\r\n"),
            TopicKind::Pattern => {
                frame.copy(b"*4\r\n$8\r\npmessage\r\n");
                frame.bulk(name);
            }
        }
        frame.bulk(message.channel);
        let payload = message.payload;
        if payload.len() < SHARED_PAYLOAD {
            frame.bulk(payload);
            let whole = frame.contiguous().expect("nothing was shared");
            subscribers.iter().for_each(|&slot| self.push(slot, |out| out.copy_as_push(whole)));
        } else {
            let head = frame.contiguous().expect("nothing was shared");
            let shared = message.shared.get_or_insert_with(|| Bytes::copy_from_slice(payload));
            for &slot in &subscribers {
                self.push(slot, |out| {
                    out.copy_as_push(head);
                    out.bulk_shared(shared.clone());
                });
            }
        }
        frame.advance(frame.len());
        frame.return_buffer(&mut self.spare_buffers);
        let count = subscribers.len();
        self.pubsub.topics[kind as usize][index].subscribers = subscribers;
        count
    }
}
