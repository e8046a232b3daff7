//! A real sshd on a loopback port, with its own keys, users and sudoers.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use super::*;

pub const PASSWORD: &str = "touch /run/home/pw $x'\"";

/// A process that ends with its test.
pub struct ChildGuard(pub Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A running sshd, and the directory of its keys and settings.
pub struct Server {
    process: Option<Child>,
    pub port: u16,
    dir: tempfile::TempDir,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Server {
    pub fn start() -> Self {
        Self::with("")
    }

    /// `extra` lines win over the usual sshd_config. `DIR` stands for the server's directory.
    pub fn with(extra: &str) -> Self {
        Self::run("sshd", extra)
    }

    /// The newest OpenSSH's, which `tests/run setup` installs.
    pub fn current(extra: &str) -> Self {
        let home = || std::env::home_dir().unwrap().join(".cache");
        let cache = std::env::var_os("XDG_CACHE_HOME").map_or_else(home, Into::into);
        Self::run(cache.join("kerntune-lab/current/bin/sshd").to_str().unwrap(), extra)
    }

    fn run(program: &str, extra: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::set_permissions(&dir, fs::Permissions::from_mode(0o755)).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Self { process: None, port, dir };
        server.shell(
            "for key in id host other ca; do ssh-keygen -q -t ed25519 -N '' -C '' -f $key; done
             ssh-keygen -q -t ecdsa -N '' -C '' -f host_ecdsa
             ssh-keygen -q -s ca -I host -h -n 127.0.0.1 host.pub
             cp id.pub authorized_keys",
        );
        server.write(
            "sshd_config",
            &format!(
                "{extra}\nListenAddress 127.0.0.1:{port}\nHostKey DIR/host\nHostKey DIR/host_ecdsa\n\
                 AuthorizedKeysFile DIR/authorized_keys\nPidFile DIR/pid\nStrictModes no\n\
                 KbdInteractiveAuthentication no\nLogLevel VERBOSE\n"
            ),
        );
        server.known_hosts(&format!("NAME {}", server.read("host.pub")));
        server.configure("");
        let as_root = if rustix::process::geteuid().is_root() { "env" } else { "sudo" };
        let sshd = Command::new(as_root)
            .arg("unshare")
            .args([
                "--mount",
                "--pid",
                "--mount-proc",
                "--kill-child",
                "sh",
                "-c",
                include_str!("sshd.sh"),
                "sh",
            ])
            .args([server.dir.path(), program.as_ref()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(fs::File::create(server.path("log")).unwrap())
            .spawn();
        server.process = Some(sshd.unwrap());
        assert!(eventually(|| server.has("pid")), "sshd did not start: {}", server.read("log"));
        server
    }

    pub fn stop(&mut self) {
        // `wait` first closes the sshd's standard input, which ends it.
        let _ = self.process.take().map(|mut sshd| sshd.wait());
    }

    pub fn path(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }

    pub fn has(&self, name: &str) -> bool {
        self.dir.path().join(name).exists()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text.replace("DIR/", &self.path(""))).unwrap();
    }

    /// Runs on this machine, in the server's directory.
    pub fn shell(&self, script: &str) {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&self.dir).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// `NAME` stands for the server's name and port.
    pub fn known_hosts(&self, text: &str) {
        self.write("known_hosts", &text.replace("NAME", &format!("[127.0.0.1]:{}", self.port)));
    }

    /// `extra` lines win over the usual ssh_config.
    pub fn configure(&self, extra: &str) {
        let identity = if extra.contains("IdentityFile") { "" } else { "IdentityFile DIR/id" };
        let usual = format!(
            "Host *\nHostName 127.0.0.1\nPort {}\nUser root\n{identity}\nIdentityAgent none\n\
             UserKnownHostsFile DIR/known_hosts\nGlobalKnownHostsFile /dev/null\nUpdateHostKeys no\n",
            self.port
        );
        self.write("ssh_config", &format!("{extra}\n{usual}"));
    }

    pub fn options(&self, choice: TransportChoice) -> Options {
        Options {
            choice,
            ssh_config: Some(self.path("ssh_config").into()),
            connect_timeout: PATIENCE,
            ..Options::default()
        }
    }

    pub fn connect(&self, choice: TransportChoice, variables: &[(&str, &str)]) -> Connected {
        connect(&self.options(choice), variables)
    }

    /// How often sshd has logged this.
    pub fn logged(&self, text: &str) -> usize {
        self.read("log").matches(text).count()
    }
}
