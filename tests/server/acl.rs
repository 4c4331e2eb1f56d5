//! Users in files, and renamed commands across a restart.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::process::{Server, ruddle};
use crate::support::wire::Reply;

const FILE: &[&str] = &["--aclfile", "users.acl"];

#[test]
fn users_are_loaded_saved_and_loaded_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("users.acl");
    let text = "\u{feff}# Ours\r\n\r\nuser\tapp  on >it's ~app:* +@read (+set %R~* %W~* ~b) \r\n";
    fs::write(&path, text).unwrap();
    let mut server = Server::start_in(ruddle(), folder.path(), FILE);
    let mut admin = server.connect();
    assert_eq!(server.connect().call(&["AUTH", "app", "it's"]), Reply::ok());
    let users = admin.say("ACL LIST");

    fs::write(&path, "user new on\nuser app +nope\n").unwrap();
    assert!(admin.say("ACL LOAD").is_error());
    assert_eq!(admin.say("ACL LIST"), users);

    assert_eq!(admin.say("ACL SAVE"), Reply::ok());
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!fs::read_to_string(&path).unwrap().contains("it's"));
    server.restart();
    assert_eq!(server.connect().say("ACL LIST"), users);
}

#[test]
fn a_fault_is_placed_and_shows_no_password() {
    let folder = tempfile::tempdir().unwrap();
    for (text, expected) in [
        ("user a on\nuser b >top secret", "users.acl:2: rule 2: Syntax error"),
        ("user a <secret", "users.acl:1: rule 1: The password"),
        ("user a >secret on +nope", "users.acl:1: rule 3 ('+nope'): Unknown command"),
        ("user a\nuser a", "users.acl:2: Duplicate user 'a'"),
        ("secret", "users.acl:1: a line should start with the word 'user'"),
    ] {
        fs::write(folder.path().join("users.acl"), text).unwrap();
        let message = Server::refusal(ruddle(), folder.path(), FILE);
        assert!(message.contains(expected) && !message.contains("secret"), "{message}");
    }
}

#[test]
fn writes_by_a_renamed_command_survive_a_restart() {
    let renames = ["--rename-command", "SET", "put", "--rename-command", "KEYS", ""];
    let rest = ["--appendonly", "yes", "--user", "app", "on", ">pw", "~*", "+@all"];
    let mut server = Server::start_on_disk(ruddle(), &[&renames[..], &rest].concat());
    assert_eq!(server.connect().say("PUT a 1"), Reply::ok());
    server.restart();
    let mut client = server.connect();
    assert_eq!(client.say("AUTH app pw"), Reply::ok());
    assert_eq!(client.say("GET a").text(), Some("1"));
    assert!(client.say("KEYS *").is_error());
}
