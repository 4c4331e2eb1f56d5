//! Access control: the users, who each client is, and what that lets it do.
//!
//! A user never changes in place. A change builds a new one, which then takes the place of the
//! old in the table and in its clients, so a bad rule changes nothing.

mod command_set;
mod enforce;
mod error;
mod foreign;
mod log;
mod selector;
mod subjects;
mod user;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use self::command_set::category;
pub use self::enforce::Occasion;
pub use self::error::{AclError, RuleError};
pub(super) use self::foreign::is_command as is_redis_command;
pub use self::log::{Entry, Log, Reason};
pub use self::selector::{Denial, Selector};
pub use self::user::User;
use self::user::{BadRule, Dialect};
use super::{Client, ClientSlot, CmdError, CmdResult, Engine, Fate, ServerCx, TopicKind, quoted};
use crate::config::{Config, Directive};

pub const DEFAULT_USER: &[u8] = b"default";

type Users = BTreeMap<Vec<u8>, Rc<User>>;

/// Who a client is.
#[derive(Debug)]
pub struct Login {
    user: Rc<User>,
    /// Whether any request could be refused.
    pub(super) is_restricted: bool,
}

impl Login {
    fn new(user: Rc<User>) -> Self {
        let is_restricted = !user.every_selector().any(Selector::is_unrestricted);
        Self { user, is_restricted }
    }

    /// For the server's own clients. No user has the empty name, so no change reaches this one.
    pub(super) fn internal() -> Self {
        let mut user = User::initial(b"");
        user.name.clear();
        Self::new(Rc::new(user))
    }

    /// Whether its commands come from the log or from a master.
    pub fn is_internal(&self) -> bool {
        self.user.name.is_empty()
    }

    #[inline]
    pub fn user(&self) -> &User {
        &self.user
    }
}

pub struct AccessControl<S: 'static> {
    /// The default user is always one.
    users: Users,
    /// Whether a new client is the default user without giving a password.
    pub(super) is_open: bool,
    pub log: Log,
    /// Gives a client's line of `CLIENT LIST`, for the log.
    pub describe_client: fn(&ServerCx<'_, S>, ClientSlot) -> String,
}

impl<S> AccessControl<S> {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            users: [(DEFAULT_USER.to_vec(), Rc::new(User::initial(&config.requirepass)))].into(),
            is_open: config.requirepass.is_empty(),
            log: Log::default(),
            describe_client: |_, _| String::new(),
        }
    }

    pub fn user(&self, name: &[u8]) -> Option<&User> {
        self.users.get(name).map(Rc::as_ref)
    }

    /// In the order of their names.
    pub fn users(&self) -> impl ExactSizeIterator<Item = &User> {
        self.users.values().map(Rc::as_ref)
    }

    /// The words of a `user` line for each user. A config file needs them quoted.
    pub fn describe_users(&self) -> impl ExactSizeIterator<Item = Vec<Vec<u8>>> {
        self.users().map(User::describe)
    }

    pub fn default_has_password(&self) -> bool {
        !self.users[DEFAULT_USER].is_passwordless
    }

    pub(super) fn default_login(&self) -> Login {
        Login::new(Rc::clone(&self.users[DEFAULT_USER]))
    }
}

impl<S> Engine<S> {
    /// Logs a client in if the password is right. `command` is what the log names if not.
    pub fn authenticate(
        &mut self,
        slot: ClientSlot,
        command: &[u8],
        name: &[u8],
        password: &[u8],
    ) -> CmdResult {
        if User::accepts(self.access.user(name), password) && self.log_in_as(slot, name) {
            return Ok(());
        }
        let context = if self.is_atomic() { "multi" } else { "toplevel" };
        self.record(slot, log::Refusal::new(Reason::Auth, context, command, name));
        Err(CmdError::WrongPassword)
    }

    /// Logs in a client that has proved who it is by other means. Returns false, and changes
    /// nothing, if the user does not exist or is off.
    pub fn log_in_as(&mut self, slot: ClientSlot, name: &[u8]) -> bool {
        let Some(user) = self.access.users.get(name).filter(|user| user.is_enabled) else {
            return false;
        };
        let client = &mut self.clients[slot];
        (client.login, client.authenticated) = (Login::new(Rc::clone(user)), true);
        true
    }

    /// Makes a client what a new one is.
    pub fn log_out(&mut self, slot: ClientSlot) {
        let client = &mut self.clients[slot];
        (client.login, client.authenticated) = (self.access.default_login(), self.access.is_open);
    }

    fn dialect(&self) -> Dialect<S> {
        Dialect { table: self.commands.original(), all_channels: self.config.acl_pubsub_default }
    }

    /// Creates or changes a user: by all of the rules, or by none.
    pub fn set_user(&mut self, name: &[u8], rules: &[&[u8]]) -> Result<(), AclError> {
        User::check_name(name)?;
        let dialect = self.dialect();
        let user = self.access.user(name).cloned();
        let user = user.unwrap_or_else(|| User::blank(name, dialect.all_channels));
        let user = user.with_rules(rules, &dialect).map_err(|bad| match bad.error {
            RuleError::Unmatched => AclError::Unmatched(quoted(&bad.rule)),
            error => AclError::Rule(quoted(&bad.rule), error),
        })?;
        let old = self.access.users.insert(name.to_vec(), Rc::new(user));
        if name == DEFAULT_USER || old.as_ref().is_some_and(has_clients) {
            self.follow_users();
        }
        Ok(())
    }

    /// Returns how many of them there were.
    pub fn delete_users(&mut self, names: &[&[u8]]) -> Result<usize, AclError> {
        if names.contains(&DEFAULT_USER) {
            return Err(AclError::DefaultRemoved);
        }
        let removed: Vec<_> =
            names.iter().filter_map(|&name| self.access.users.remove(name)).collect();
        if removed.iter().any(has_clients) {
            self.follow_users();
        }
        Ok(removed.len())
    }

    pub(super) fn follow_requirepass(&mut self) {
        let user =
            User::clone(&self.access.users[DEFAULT_USER]).with_only(&self.config.requirepass);
        self.access.users.insert(DEFAULT_USER.to_vec(), Rc::new(user));
        self.follow_users();
    }

    /// The name and rules of each user that needs a `user` line. The default user needs none
    /// while `requirepass` describes it, and a line would override later edits of that.
    pub fn users_to_declare(&self) -> Vec<Vec<Vec<u8>>> {
        let implied = User::initial(&self.config.requirepass).describe();
        let needed = self.access.describe_users().filter(|words| *words != implied);
        needed.map(|mut words| words.split_off(1)).collect()
    }

    /// Whether the name and rules of a `user` line give a user as it is now.
    pub fn is_user_as_declared(&self, words: &[Vec<u8>]) -> bool {
        let Some((name, rules)) = words.split_first() else { return false };
        let (rules, dialect): (Vec<_>, _) =
            (rules.iter().map(Vec::as_slice).collect(), self.dialect());
        let declared = User::blank(name, dialect.all_channels).with_rules(&rules, &dialect).ok();
        declared
            .zip(self.access.user(name))
            .is_some_and(|(one, other)| one.describe() == other.describe())
    }

    /// Replaces every user by those of some `user` lines, or says where the first fault is.
    pub fn load_users(&mut self, lines: &[Directive]) -> Result<(), String> {
        let (mut users, dialect) = (Users::new(), self.dialect());
        for Directive { place, values } in lines {
            let words: Vec<_> = values.iter().map(Vec::as_slice).collect();
            let named = words.split_first().filter(|(name, _)| User::check_name(name).is_ok());
            let (name, rules) =
                named.ok_or_else(|| format!("{place}: expected a user's name, without spaces"))?;
            let user = User::blank(name, dialect.all_channels).with_rules(rules, &dialect);
            let user = user.map_err(|bad| format!("{place}: {}", explain(&bad, rules)))?;
            if users.insert(name.to_vec(), Rc::new(user)).is_some() {
                return Err(format!("{place}: Duplicate user '{}'", name.escape_ascii()));
            }
        }
        let initial = || Rc::new(User::initial(&self.config.requirepass));
        users.entry(DEFAULT_USER.to_vec()).or_insert_with(initial);
        self.access.users = users;
        self.follow_users();
        Ok(())
    }

    /// Gives clients their users' new rules, and closes those that lost their user or a channel.
    fn follow_users(&mut self) {
        let default = &self.access.users[DEFAULT_USER];
        self.access.is_open = default.is_enabled && default.is_passwordless;
        let outdated = self.clients.iter().filter_map(|(slot, client)| {
            let (old, new) = (&client.login.user, self.access.users.get(&client.login.user.name));
            let is_current = old.name.is_empty() || new.is_some_and(|new| Rc::ptr_eq(old, new));
            (!is_current).then(|| (slot, new.cloned()))
        });
        for (slot, user) in outdated.collect::<Vec<_>>() {
            let client = &mut self.clients[slot];
            let stays = user.as_ref().is_some_and(|user| keeps_channels(client, user));
            // What is left of a transaction under way must not run with a deleted user's rights.
            let user = user.unwrap_or_else(|| Rc::new(User::blank(&client.login.user.name, false)));
            client.login = Login::new(user);
            if !stays && client.is_running {
                // It made the change itself, and still gets the reply.
                client.fate = Fate::Closing;
                self.unsubscribe_from_all(slot);
            } else if !stays {
                self.kill(slot);
            }
        }
    }
}

/// For a user that has been taken out of the table, so that only logins can share it.
fn has_clients(user: &Rc<User>) -> bool {
    Rc::strong_count(user) > 1
}

fn keeps_channels(client: &Client, user: &User) -> bool {
    let Some(topics) = &client.subscriptions else { return true };
    TopicKind::ALL.into_iter().all(|kind| {
        topics[kind as usize].iter().all(|name| {
            user.every_selector().any(|one| one.allows_channel(name, kind == TopicKind::Pattern))
        })
    })
}

/// Quotes the rule only where it cannot be a password, or the rest of one that has a space in it.
fn explain(BadRule { index, rule, error }: &BadRule, rules: &[&[u8]]) -> String {
    let follows_password = rules[..*index].last().is_some_and(|word| word.starts_with(b">"));
    match rule.first() {
        Some(b'+' | b'-' | b'~' | b'%' | b'&') if !follows_password => {
            format!("rule {} ('{}'): {error}", index + 1, rule.escape_ascii())
        }
        _ => format!("rule {}: {error}", index + 1),
    }
}
