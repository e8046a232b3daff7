# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: kubernetes-node
vars:
  ipv6_forwarding: false # true in a dual-stack cluster
  inotify_instances: 8192
  inotify_watches: 524288
tunings:
  - name: Overlay file systems, for container images
    why: https://github.com/kubernetes-sigs/image-builder/blob/main/images/capi/ansible/roles/node/tasks/main.yml
    tradeoff: One more file system is in the kernel.
    modules_load: [overlay]

  - name: Pass bridged packets through the rules of Services
    why: https://github.com/kubernetes-sigs/image-builder/blob/main/images/capi/ansible/roles/node/tasks/main.yml
    tradeoff: The firewall's FORWARD rules now see every bridge, and may drop the packets of virtual machines on one.
    modules_load: [br_netfilter]
    sysctl:
      net.bridge.bridge-nf-call-iptables: 1
      net.bridge.bridge-nf-call-ip6tables: 1

  - name: Route between pods and the network
    why: https://kubernetes.io/docs/setup/production-environment/container-runtimes/#prerequisite-ipv4-forwarding-optional
    tradeoff: The host routes between all its interfaces unless a firewall stops it, and LRO is turned off.
    sysctl: {net.ipv4.ip_forward: 1}

  - name: Route IPv6 too
    why: https://github.com/kubernetes-sigs/image-builder/blob/main/images/capi/ansible/roles/node/tasks/main.yml
    tradeoff: The kernel ignores router advertisements unless accept_ra is 2, so a route that came from one is lost.
    when: ipv6_forwarding | bool
    sysctl: {net.ipv6.conf.all.forwarding: 1}

  - name: What the kubelet sets, or demands under protectKernelDefaults
    why: https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/component-helpers/node/util/sysctl/sysctl.go
    tradeoff: No allocation is refused, so the OOM killer decides. An oops reboots the node after ten seconds.
    sysctl:
      vm.overcommit_memory: 1
      vm.panic_on_oom: 0
      kernel.panic: 10
      kernel.panic_on_oops: 1
      kernel.keys.root_maxkeys: 1000000
      kernel.keys.root_maxbytes: 25000000

  - name: Room for every pod to watch files
    why: https://github.com/kubernetes-sigs/image-builder/blob/main/images/capi/ansible/roles/node/tasks/main.yml
    tradeoff: Each user may pin more of the kernel's memory.
    sysctl:
      fs.inotify.max_user_instances: {at_least: "{{ inotify_instances }}"}
      fs.inotify.max_user_watches: {at_least: "{{ inotify_watches }}"}
