#!/bin/sh
# Becomes the sshd of the directory $1, with users of its own in a private copy of /etc.
# Run it as the first process of new mount and PID namespaces. It ends when its standard input does.
set -eu
[ $$ = 1 ] || exit 1
dir=$1
PATH=$PATH:/usr/sbin

mkdir "$dir/private"
mount -t tmpfs tmpfs "$dir/private"
mkdir "$dir/private/upper" "$dir/private/work"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$dir/private/upper,workdir=$dir/private/work" /etc
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /var
mkdir /var/log /var/empty /run/sshd /run/home

# User NAME has the login shell NAME if there is one. All have the password `touch /run/home/pw $x'"`.
hash=$(openssl passwd -6 "touch /run/home/pw \$x'\"")
grep '^sshd:' /etc/passwd >/etc/passwd.new
echo 'root:x:0:0::/run/home:/bin/sh' >>/etc/passwd.new
mv /etc/passwd.new /etc/passwd
echo "root:$hash:1::::::" >/etc/shadow
uid=5000
for name in trusted asked seated perched denied bash zsh fish tcsh nologin; do
    uid=$((uid + 1))
    echo "$name:x:$uid:$uid::/run/home:$(command -v $name || echo /bin/sh)" >>/etc/passwd
    echo "$name:$hash:1::::::" >>/etc/shadow
done
chmod 1777 /run/home
mkdir -p /run/home/.config/fish
for profile in .bashrc .zshenv .tcshrc .config/fish/config.fish; do
    echo 'printf "Welcome, with no line break"; sh -c "echo warning >&2"' >/run/home/$profile
done
printf '%s\n' 'Defaults !lecture, !fqdn, !syslog, timestamp_timeout=0' 'asked ALL=(ALL) ALL' \
    'root,trusted,perched,bash,zsh,fish,tcsh ALL=(ALL) NOPASSWD: ALL' \
    'Defaults:seated,perched requiretty, use_pty' 'seated ALL=(ALL) ALL' >/etc/sudoers
printf '%s\n' 'permit asked' 'permit nopass trusted' >/etc/doas.conf
# Each password that PAM is given adds a line to the file `tries`, as a directory server would count it.
printf '%s\n' '#!/bin/sh' "[ -z \"\$(cat | tr -d '\\000')\" ] || echo \$PAM_SERVICE >>'$dir/tries'" >/etc/count-try
chmod +x /etc/count-try
printf '%s\n' 'auth optional pam_exec.so expose_authtok seteuid quiet /etc/count-try' \
    'auth required pam_unix.so nodelay use_first_pass' >/etc/pam.d/common-auth
: >"$dir/tries"
echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts

exec 3<&0
{ read -r _ <&3 || kill 1; } &
exec "$(command -v "${2:-sshd}")" -D -e -f "$dir/sshd_config"
