//! A process on this machine as a pipe: `ssh`, or the shell of `--local`.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::pty::{self, OpenptFlags};

use super::session::{Pipe, Stream, poll};

/// What becomes of the process when its pipe is dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnDrop {
    /// Kill it with all that it started, such as a proxy that is still connecting.
    KillGroup,
    /// Kill only the process, because its connection to a jump host may be carrying other hosts.
    Kill,
    /// Let it finish its script and exit at the end of its input, as a remote shell would.
    Finish,
}

/// A running process whose three standard streams are non-blocking pipes.
pub struct Child {
    process: Option<process::Child>,
    stdin: File,
    stdout: Option<File>,
    stderr: Option<File>,
    on_drop: OnDrop,
    /// Kills the process if kerntune dies.
    watcher: Option<process::Child>,
}

impl Child {
    /// Starts `command` in a process group of its own, so that the terminal's Ctrl-C does not reach it.
    pub fn spawn(command: &mut Command, on_drop: OnDrop) -> io::Result<Self> {
        // Spawn one at a time. Each spawn briefly holds both ends of its pipes, and many at once would exceed
        // the limit on open files.
        static SPAWNING: Mutex<()> = Mutex::new(());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut process = {
            let _alone = SPAWNING.lock();
            command.spawn()?
        };
        let stdin = process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let outputs = [process.stdout.take().map(OwnedFd::from), process.stderr.take().map(OwnedFd::from)];
        Self::new(process, stdin.into(), outputs, on_drop)
    }

    /// Has the process killed when kerntune ends, however that happens.
    pub fn ending_with_us(mut self) -> io::Result<Self> {
        // Nothing is ever written to it, and it closes when kerntune is gone.
        static LIFELINE: LazyLock<Option<(PipeReader, PipeWriter)>> = LazyLock::new(|| io::pipe().ok());
        let (lifeline, _) = LIFELINE.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut watcher = Command::new("sh");
        watcher
            .args(["-c", "read -r _; kill -KILL $0"])
            .args(self.process.iter().map(|it| it.id().to_string()));
        watcher.stdin(lifeline.try_clone()?).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        self.watcher = Some(watcher.spawn()?);
        Ok(self)
    }

    /// Runs `script` in a session of its own, with a new terminal for all three streams.
    pub fn on_terminal(script: &str) -> io::Result<Self> {
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours))?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(pty::ptsname(&ours, vec![])?, flags, Mode::empty())?;
        let mut command = Command::new("setsid");
        command
            .args(["-c", "sh", "-c", script])
            .stdin(theirs.try_clone()?)
            .stdout(theirs.try_clone()?)
            .stderr(theirs);
        Self::new(command.spawn()?, ours.try_clone()?, [Some(ours), None], OnDrop::Finish)
    }

    fn new(
        process: process::Child,
        stdin: OwnedFd,
        outputs: [Option<OwnedFd>; 2],
        on_drop: OnDrop,
    ) -> io::Result<Self> {
        let [stdout, stderr] = outputs.map(|output| output.map(File::from));
        let child =
            Self { process: Some(process), stdin: stdin.into(), stdout, stderr, on_drop, watcher: None };
        rustix::io::ioctl_fionbio(&child.stdin, true)?;
        child.stdout.iter().try_for_each(|fd| rustix::io::ioctl_fionbio(fd, true))?;
        child.stderr.iter().try_for_each(|fd| rustix::io::ioctl_fionbio(fd, true))?;
        Ok(child)
    }
}

fn read_or_close(source: &mut Option<impl Read>, buffer: &mut [u8]) -> io::Result<usize> {
    let count = source.as_mut().map_or(Ok(0), |source| source.read(buffer))?;
    if count == 0 {
        *source = None;
    }
    Ok(count)
}

impl Pipe for Child {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdin.write(bytes)
    }

    fn read(&mut self, stream: Stream, buffer: &mut [u8]) -> io::Result<usize> {
        match stream {
            Stream::Out => read_or_close(&mut self.stdout, buffer),
            Stream::Err => read_or_close(&mut self.stderr, buffer),
        }
    }

    fn wait(&mut self, writing: bool, timeout: Duration) -> io::Result<()> {
        let mut fds = Vec::with_capacity(3);
        fds.extend(self.stdout.iter().map(|fd| PollFd::new(fd, PollFlags::IN)));
        fds.extend(self.stderr.iter().map(|fd| PollFd::new(fd, PollFlags::IN)));
        fds.extend(writing.then(|| PollFd::new(&self.stdin, PollFlags::OUT)));
        poll(&mut fds, timeout)
    }

    fn exit_status(&mut self) -> Option<i32> {
        let (process, deadline) = (self.process.as_mut()?, Instant::now() + Duration::from_secs(2));
        while process.try_wait().ok()?.is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        let status = process.try_wait().ok()??;
        // Its id is free again, and must get no signal.
        self.process = None;
        status.code()
    }

    fn established(&mut self) {
        if self.on_drop == OnDrop::KillGroup {
            self.on_drop = OnDrop::Kill;
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(mut watcher) = self.watcher.take() {
            let _ = watcher.kill().and_then(|()| watcher.wait());
        }
        let Some(mut process) = self.process.take() else { return };
        match self.on_drop {
            OnDrop::KillGroup if self.stdout.is_some() => {
                let _ = kill_process_group(Pid::from_child(&process), Signal::KILL);
            }
            OnDrop::KillGroup | OnDrop::Kill => drop(process.kill()),
            OnDrop::Finish => {}
        }
        // Reap the process in another thread, so that a drop never waits.
        let _ = std::thread::Builder::new().spawn(move || process.wait());
    }
}
