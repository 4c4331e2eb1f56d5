//! Deciding whether a client may run a request, and recording it when not.

use super::log::{Reason, Refusal};
use super::{AclError, Denial, User, subjects};
use crate::engine::{Args, ClientSlot, CmdResult, Engine, Flags, Registered, ServerCx, quoted};
use crate::resp::Output;

/// When a request is judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// As it arrives, or as it is served after blocking.
    Request,
    Exec,
    Script,
}

impl Denial {
    /// Names the key or channel, for one who may see it.
    pub fn explain<S>(self, user: &User, command: &Registered<S>, args: &Args<'_>) -> String {
        let action = match self {
            Self::Command => format!("run the '{}' command", command.full_name),
            Self::Key(index) => format!("access the '{}' key", quoted(args.word(index))),
            Self::Channel(index) => format!("access the '{}' channel", quoted(args.word(index))),
        };
        format!("User {} has no permissions to {action}", quoted(&user.name))
    }
}

impl User {
    /// The option of a `SORT` that could read keys beyond the user's.
    #[inline]
    fn refused_lookup<S>(&self, command: &Registered<S>, args: &Args<'_>) -> Option<&'static str> {
        subjects::sort_lookup(command, args).filter(|_| {
            !self
                .every_selector()
                .any(|one| one.reads_every_key() && one.check(command, args).is_ok())
        })
    }
}

impl<S> Engine<S> {
    /// Whether the client's user may run this request.
    #[inline]
    pub(in crate::engine) fn is_cleared(
        &self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
    ) -> bool {
        let user = self.clients[slot].login.user();
        user.check(command, args).is_ok() && user.refused_lookup(command, args).is_none()
    }

    /// Refuses a request that the client's user may not run, and records that.
    #[inline]
    pub fn authorize(
        &mut self,
        slot: ClientSlot,
        command: &'static Registered<S>,
        args: &Args<'_>,
        occasion: Occasion,
    ) -> CmdResult {
        match self.clients[slot].login.is_restricted {
            true => self.judge(slot, command, args, occasion),
            false => Ok(()),
        }
    }

    #[inline(never)]
    fn judge(
        &mut self,
        slot: ClientSlot,
        command: &'static Registered<S>,
        args: &Args<'_>,
        occasion: Occasion,
    ) -> CmdResult {
        let client = &self.clients[slot];
        let (user, is_queued) = (client.login.user(), client.transaction.is_open());
        // These have errors of their own, which come first.
        if occasion == Occasion::Request
            && (self.needs_auth(slot) || (is_queued && command.flags.contains(Flags::NO_MULTI)))
        {
            return Ok(());
        }
        let Err(denial) = user.check(command, args) else {
            let option = user.refused_lookup(command, args).filter(|_| !is_queued);
            return option.map_or(Ok(()), |option| Err(AclError::SortPattern(option).into()));
        };
        let (reason, object, message, change) = match denial {
            Denial::Command => (
                Reason::Command,
                command.full_name.as_bytes(),
                denial.explain(user, command, args),
                "no permission to execute the command or subcommand",
            ),
            Denial::Key(index) => (
                Reason::Key,
                args.word(index),
                "No permissions to access a key".into(),
                "no permission to touch the specified keys",
            ),
            Denial::Channel(index) => (
                Reason::Channel,
                args.word(index),
                "No permissions to access a channel".into(),
                "no permission to access one of the channels used as arguments",
            ),
        };
        let (context, error) = match occasion {
            Occasion::Request if is_queued => ("multi", AclError::Denied(message)),
            Occasion::Request => ("toplevel", AclError::Denied(message)),
            Occasion::Exec => ("multi", AclError::DeniedSinceQueued(change)),
            Occasion::Script => ("lua", AclError::DeniedInScript(message)),
        };
        let refusal = Refusal::new(reason, context, object, &user.name);
        if occasion == Occasion::Request {
            self.clients[slot].last_command = Some(&command.full_name);
        }
        self.record(slot, refusal);
        Err(error.into())
    }

    pub(super) fn record(&mut self, slot: ClientSlot, refusal: Refusal) {
        self.stats.access_denied[refusal.reason as usize] += 1;
        let (describe, reply) = (self.access.describe_client, &mut Output::default());
        reply.protocol = self.clients[slot].output.protocol;
        let client = describe(&ServerCx { engine: self, slot, reply }, slot).trim_end().into();
        self.access.log.add(refusal, client, self.now_us / 1000, self.config.acllog_max_len);
    }
}
