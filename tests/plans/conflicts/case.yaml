# Two tunings that want different values of one knob are an error, also when their selectors only meet on a host.
hosts: {sysctl: {}, bounds: {}, pattern: {}, sections: {}, nic: {}, cmdline: {}, module: {}, steering: {}, agree: {}}
