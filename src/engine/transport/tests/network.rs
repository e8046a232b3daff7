//! Slow, stalled and dead peers, and signals.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

fn in_a_second() -> Instant {
    Instant::now() + Duration::from_secs(1)
}

/// A connection through a relay that can hold up either direction.
struct Relayed {
    connection: Box<dyn Connection>,
    hold_up: Arc<AtomicBool>,
    hold_down: Arc<AtomicBool>,
}

fn relayed(server: &Server, choice: TransportChoice) -> Relayed {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, upstream) = (listener.local_addr().unwrap().port(), server.port);
    let (hold_up, hold_down) = (Arc::<AtomicBool>::default(), Arc::<AtomicBool>::default());
    let holds = [Arc::clone(&hold_up), Arc::clone(&hold_down)];
    thread::spawn(move || {
        let (client, host) =
            (listener.accept().unwrap().0, TcpStream::connect(("127.0.0.1", upstream)).unwrap());
        for ((from, to), hold) in [(&client, &host), (&host, &client)].into_iter().zip(holds) {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            thread::spawn(move || {
                let mut buffer = [0; 8192];
                while let Ok(count @ 1..) = from.read(&mut buffer) {
                    if !eventually(|| !hold.load(SeqCst)) || to.write_all(&buffer[..count]).is_err() {
                        break;
                    }
                }
                let _ = to.shutdown(Shutdown::Both);
            });
        }
    });
    server.known_hosts(&format!("* {}", server.read("host.pub")));
    let connection = server.connect(choice, &[("ansible_port", &port.to_string())]).unwrap();
    Relayed { connection, hold_up, hold_down }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_script_takes_one_round_trip() {
    for choice in BOTH {
        let server = Server::start();
        let Relayed { mut connection, hold_up, hold_down } = relayed(&server, choice);
        // One round trip is enough: the script must run while replies are held up, and its answer arrive
        // while requests are.
        hold_down.store(true, SeqCst);
        thread::scope(|scope| {
            scope.spawn(|| {
                assert!(eventually(|| server.has("ran")));
                hold_up.store(true, SeqCst);
                hold_down.store(false, SeqCst);
            });
            let script = format!("#{}\ntouch {}; echo done", "x".repeat(200_000), server.path("ran"));
            assert_eq!(output(&mut *connection, &script), "done");
        });
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_peer_that_stalls_costs_its_deadline_and_one_that_pauses_nothing() {
    let server = Server::start();
    let large = format!("#{}\necho done", "x".repeat(6 << 20));
    for choice in BOTH {
        let Relayed { mut connection, hold_up, .. } = relayed(&server, choice);
        hold_up.store(true, SeqCst);
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(500));
                hold_up.store(false, SeqCst);
            });
            assert!(connection.run(large.as_bytes(), soon()).unwrap().stdout == b"done\n");
        });
        hold_up.store(true, SeqCst);
        assert_has(&connection.run(large.as_bytes(), in_a_second()).err().unwrap().to_string(), "timed out");
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn server_alive_gives_up_a_stalled_peer_and_keeps_a_busy_one() {
    let server = Server::start();
    server.configure("ServerAliveInterval 2\nServerAliveCountMax 2");
    thread::scope(|scope| {
        for Relayed { mut connection, hold_down, .. } in BOTH.map(|choice| relayed(&server, choice)) {
            scope.spawn(move || {
                assert_eq!(output(&mut *connection, "sleep 8; echo done"), "done");
                hold_down.store(true, SeqCst);
                assert_has(
                    &connection.run(b"echo unheard", soon()).err().unwrap().to_string(),
                    "connection closed",
                );
            });
        }
    });
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_silent_or_endless_banner_costs_one_deadline() {
    let server = Server::start();
    for choice in [TransportChoice::Auto, TransportChoice::Openssh] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port().to_string();
        let variables = [("ansible_port", &*port), ("ansible_timeout", "2")];
        assert_has(&unreachable(server.connect(choice, &variables)), "timed out");
        listener.set_nonblocking(true).unwrap();
        let callers: Vec<_> = listener.incoming().map_while(Result::ok).collect();
        assert_eq!(callers.len(), 1);
        // The connection is closed, and not left to a thread or a child.
        (&callers[0]).read_to_end(&mut Vec::new()).unwrap();

        listener.set_nonblocking(false).unwrap();
        let talker = thread::spawn(move || {
            let mut caller = listener.accept().unwrap().0;
            caller.set_write_timeout(Some(Duration::from_secs(3))).unwrap();
            while caller.write_all(&b"hello\r\n".repeat(1000)).is_ok() {}
        });
        unreachable(server.connect(choice, &variables));
        talker.join().unwrap();
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_host_that_dies_is_lost_and_then_unreachable() {
    for choice in BOTH {
        let mut server = Server::start();
        let mut connection = server.connect(choice, &[]).unwrap();
        let script = format!("touch {}; sleep 600", server.path("ran"));
        thread::scope(|scope| {
            let running = scope.spawn(|| connection.run(script.as_bytes(), soon()).err().unwrap());
            assert!(eventually(|| server.has("ran")));
            server.stop();
            assert_has(&running.join().unwrap().to_string(), "the connection closed");
        });
        assert_has(&unreachable(server.connect(choice, &[])), "Connection refused");
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn an_idle_connection_answers_the_hosts_keepalives() {
    let server = Server::with("ClientAliveInterval 1\nClientAliveCountMax 3");
    let connections = BOTH.map(|choice| server.connect(choice, &[]));
    thread::sleep(Duration::from_secs(7));
    connections.into_iter().for_each(|connected| assert_works(connected, ""));
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_host_that_sheds_connections_is_tried_again() {
    let server = Server::with("MaxStartups 1");
    let mut occupier = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    occupier.read_exact(&mut [0; 4]).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            assert!(eventually(|| server.logged("drop connection") > 0));
            drop(occupier);
        });
        assert_works(server.connect(TransportChoice::Openssh, &[]), "OpenSSH");
    });
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn signals_break_nothing() {
    let server = Server::start();
    signal_hook::flag::register(signal_hook::consts::SIGWINCH, Arc::default()).unwrap();
    thread::scope(|scope| {
        let work = scope.spawn(|| {
            for choice in BOTH {
                assert_eq!(output(&mut *server.connect(choice, &[]).unwrap(), "sleep 0.3; echo ok"), "ok");
            }
        });
        while !work.is_finished() {
            // Linux gives a signal for a thread's id to that thread if it can.
            for task in std::fs::read_dir("/proc/self/task").unwrap().flatten() {
                let id = Pid::from_raw(task.file_name().to_str().unwrap().parse().unwrap()).unwrap();
                let _ = kill_process(id, Signal::WINCH);
            }
            thread::sleep(Duration::from_millis(5));
        }
    });
}

#[test]
fn children_are_outside_the_terminals_process_group() {
    let group = output(&mut *local(), "cut -d' ' -f5 /proc/$$/stat");
    assert_ne!(group.parse::<i32>().unwrap(), rustix::process::getpgrp().as_raw_nonzero().get());
}
