//! Keyspace notifications: publishing what has happened to a key.

use smallvec::SmallVec;

use crate::config::Notify;
use crate::engine::{Engine, TopicKind};
use crate::keyspace::Event;

const CHANNELS: Notify = Notify::BY_KEY.union(Notify::BY_EVENT);

impl<S> Engine<S> {
    /// The classes of event that are turned on, unless nobody could hear of them.
    pub(in crate::engine) fn audible_events(&self) -> Notify {
        let wanted = self.config.notify_keyspace_events;
        let is_heard = wanted.intersects(CHANNELS) && !self.pubsub.is_idle();
        if is_heard { wanted - CHANNELS } else { Notify::empty() }
    }

    #[inline]
    pub(in crate::engine) fn notify(&mut self, db: usize, key: &[u8], event: Event) {
        if self.config.notify_keyspace_events.intersects(CHANNELS) {
            self.publish_event(db, key, event);
        }
    }

    fn publish_event(&mut self, db: usize, key: &[u8], event: Event) {
        let (wanted, (class, name)) = (self.config.notify_keyspace_events, describe(event));
        let mut digits = itoa::Buffer::new();
        let (db, name) = (digits.format(db).as_bytes(), name.as_bytes());
        for (kind, prefix, subject, message) in [
            (Notify::BY_KEY, b"__keyspace@", key, name),
            (Notify::BY_EVENT, b"__keyevent@", name, key),
        ] {
            if wanted.contains(kind) && wanted.intersects(class) {
                let mut channel = SmallVec::<[u8; 256]>::from_slice(prefix);
                [db, b"__:", subject].iter().for_each(|part| channel.extend_from_slice(part));
                self.publish(TopicKind::Channel, &channel, message, None);
            }
        }
    }
}

/// An event's class, and its name on the wire.
fn describe(event: Event) -> (Notify, &'static str) {
    match event {
        Event::Del => (Notify::GENERIC, "del"),
        Event::Expire => (Notify::GENERIC, "expire"),
        Event::Persist => (Notify::GENERIC, "persist"),
        Event::RenameFrom => (Notify::GENERIC, "rename_from"),
        Event::RenameTo => (Notify::GENERIC, "rename_to"),
        Event::MoveFrom => (Notify::GENERIC, "move_from"),
        Event::MoveTo => (Notify::GENERIC, "move_to"),
        Event::CopyTo => (Notify::GENERIC, "copy_to"),
        Event::Restore => (Notify::GENERIC, "restore"),
        Event::Expired => (Notify::EXPIRED, "expired"),
        Event::Evicted => (Notify::EVICTED, "evicted"),
        Event::Disowned => (Notify::GENERIC, "del"),
        Event::New => (Notify::NEW, "new"),
        Event::Overwritten => (Notify::OVERWRITTEN, "overwritten"),
        Event::TypeChanged => (Notify::TYPE_CHANGED, "type_changed"),
        Event::KeyMiss => (Notify::MISS, "keymiss"),
        Event::Set | Event::MSet => (Notify::STRING, "set"),
        Event::SetRange => (Notify::STRING, "setrange"),
        Event::SetBit => (Notify::STRING, "setbit"),
        Event::IncrBy => (Notify::STRING, "incrby"),
        Event::IncrByFloat => (Notify::STRING, "incrbyfloat"),
        Event::Append => (Notify::STRING, "append"),
        Event::PfAdd => (Notify::STRING, "pfadd"),
        Event::PfCount | Event::PfDebug => (Notify::empty(), ""),
        Event::HSet => (Notify::HASH, "hset"),
        Event::HDel => (Notify::HASH, "hdel"),
        Event::HIncrBy => (Notify::HASH, "hincrby"),
        Event::HIncrByFloat => (Notify::HASH, "hincrbyfloat"),
        Event::HExpire => (Notify::HASH, "hexpire"),
        Event::HPersist => (Notify::HASH, "hpersist"),
        Event::HExpired => (Notify::HASH, "hexpired"),
        Event::LPush => (Notify::LIST, "lpush"),
        Event::RPush => (Notify::LIST, "rpush"),
        Event::LPop => (Notify::LIST, "lpop"),
        Event::RPop => (Notify::LIST, "rpop"),
        Event::LInsert => (Notify::LIST, "linsert"),
        Event::LSet => (Notify::LIST, "lset"),
        Event::LRem => (Notify::LIST, "lrem"),
        Event::LTrim => (Notify::LIST, "ltrim"),
        Event::SortStore => (Notify::LIST, "sortstore"),
        Event::SAdd => (Notify::SET, "sadd"),
        Event::SRem => (Notify::SET, "srem"),
        Event::SPop => (Notify::SET, "spop"),
        Event::SInterStore => (Notify::SET, "sinterstore"),
        Event::SUnionStore => (Notify::SET, "sunionstore"),
        Event::SDiffStore => (Notify::SET, "sdiffstore"),
        Event::ZAdd => (Notify::SORTED_SET, "zadd"),
        Event::ZIncr => (Notify::SORTED_SET, "zincr"),
        Event::ZRem => (Notify::SORTED_SET, "zrem"),
        Event::ZRemRangeByScore => (Notify::SORTED_SET, "zremrangebyscore"),
        Event::ZRemRangeByRank => (Notify::SORTED_SET, "zremrangebyrank"),
        Event::ZRemRangeByLex => (Notify::SORTED_SET, "zremrangebylex"),
        Event::ZPopMin => (Notify::SORTED_SET, "zpopmin"),
        Event::ZPopMax => (Notify::SORTED_SET, "zpopmax"),
        Event::ZInterStore => (Notify::SORTED_SET, "zinterstore"),
        Event::GeoSearchStore => (Notify::SORTED_SET, "geosearchstore"),
        Event::GeoRadiusStore => (Notify::SORTED_SET, "georadiusstore"),
        Event::ZUnionStore => (Notify::SORTED_SET, "zunionstore"),
        Event::ZDiffStore => (Notify::SORTED_SET, "zdiffstore"),
        Event::ZRangeStore => (Notify::SORTED_SET, "zrangestore"),
        Event::XAdd => (Notify::STREAM, "xadd"),
        Event::XDel => (Notify::STREAM, "xdel"),
        Event::XTrim => (Notify::STREAM, "xtrim"),
        Event::XSetId => (Notify::STREAM, "xsetid"),
        Event::XGroupCreate | Event::XGroupCreateWithKey => (Notify::STREAM, "xgroup-create"),
        Event::XGroupSetId => (Notify::STREAM, "xgroup-setid"),
        Event::XGroupDestroy => (Notify::STREAM, "xgroup-destroy"),
        Event::XGroupCreateConsumer => (Notify::STREAM, "xgroup-createconsumer"),
        Event::XGroupDelConsumer => (Notify::STREAM, "xgroup-delconsumer"),
        Event::Stirred => unreachable!("it is not announced"),
    }
}
