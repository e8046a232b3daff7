# provoke.pl LOAD PORT [NUMBER]: makes a fixed amount of one kind of load, and leaves a child that holds its sockets.
use strict;
use Socket qw(:DEFAULT IPPROTO_UDP);
use Fcntl;

my ($load, $port, $number) = @ARGV;
my @held;

sub at { sockaddr_in($_[1] // $port, inet_aton($_[0] // '127.0.0.1')) }

sub open_socket {
    socket(my $socket, PF_INET, $_[0], 0) or die "socket: $!";
    fcntl($socket, F_SETFL, O_NONBLOCK);
    push @held, $socket;
    $socket;
}

sub listener {
    my $socket = open_socket(SOCK_STREAM);
    setsockopt($socket, SOL_SOCKET, SO_REUSEADDR, 1);
    bind($socket, at('0.0.0.0')) && listen($socket, $number // 1000) or die "listen: $!";
    $socket;
}

sub dial { my $socket = open_socket(SOCK_STREAM); connect($socket, at($_[0])) || $!{EINPROGRESS} ? $socket : undef }

sub await_input { vec(my $wanted = '', fileno($_[0]), 1) = 1; select($wanted, undef, undef, $_[1]) }

# Both ends of a new connection, or nothing if there is no port for one.
sub pair {
    my $client = dial($_[1]) or return;
    await_input($_[0], 60) && accept(my $server, $_[0]) or die "accept: $!";
    fcntl($server, F_SETFL, O_NONBLOCK);
    push @held, $server;
    ($client, $server);
}

# Sends in bursts, and reads only when the sender is stuck.
sub transfer {
    my ($client, $server, $unsent) = @_;
    my $unread = $unsent;
    while ($unread > 0) {
        while ($unsent > 0) { $unsent -= syswrite($client, 'x' x 32768, $unsent) // last }
        await_input($server, 0.2);
        while (my $size = sysread($server, my $data, 1 << 20)) { $unread -= $size }
    }
}

sub datagrams {
    my ($count, $size, $to) = @_;
    my $socket = open_socket(SOCK_DGRAM);
    send($socket, 'x' x $size, 0, $to->($_)) for 1 .. $count;
}

sub unread_datagrams {
    my $socket = open_socket(SOCK_DGRAM);
    setsockopt($socket, SOL_SOCKET, SO_RCVBUF, pack("i", $number)) if $number;
    bind($socket, at()) or die "bind: $!";
    datagrams($_[0], 1000, sub { at() });
}

my $peer = '198.51.100.2';
my %loads = (
    unaccepted => sub { listener(); dial() for 1 .. 30 },
    connections => sub { my $listener = listener(); pair($listener) for 1 .. 100 },
    short_connections => sub { my $listener = listener(); for (1 .. 100) { close $_ for pair($listener, '198.51.100.1') } },
    transfer => sub { transfer(pair(listener()), 3_000_000) },
    stalled_transfer => sub {
        my $listener = listener();
        setsockopt($listener, SOL_SOCKET, SO_RCVBUF, 16384);
        my ($client, $server) = pair($listener);
        transfer($client, $server, 3_000_000);
        1 while syswrite($client, 'x' x 32768);
        sleep 3 + time - $^T;
    },
    unread_connections => sub { my $listener = listener(); syswrite((pair($listener))[0], 'x' x 500_000) for 1 .. 16 },
    fragments => sub { datagrams(50, 60_000, sub { at() }) },
    outgoing => sub { datagrams(150, 1000, sub { at($peer) }) },
    unread => sub { unread_datagrams($number ? 300 : 150) },
    small_packets => sub { datagrams(1500, 10, sub { at() }) },
    many_flows => sub { datagrams(400, 10, sub { at(undef, $port + $_[0]) }) },
    many_neighbours => sub { datagrams(100, 10, sub { at('198.51.100.' . (10 + $_[0])) }) },
    # UDP_SEGMENT makes 40 packets of each, which a veth hands over all at once.
    bursts => sub {
        my $socket = open_socket(SOCK_DGRAM);
        setsockopt($socket, IPPROTO_UDP, 103, 100) or die "UDP_SEGMENT: $!";
        send($socket, 'x' x 4000, 0, at($peer)) for 1 .. 20;
    },
);
$loads{$load}->();
my $holder = fork // die "fork: $!";
if ($holder) { print "$holder\n" } else { sleep 600 }
