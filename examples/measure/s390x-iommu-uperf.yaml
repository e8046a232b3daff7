# yaml-language-server: $schema=../../schemas/playbook.schema.json
# Start `uperf -s` on a peer behind the PCI NIC, then:
#   kerntune measure s390x-iommu-uperf.yaml -i INVENTORY -l HOST -e peer=ADDRESS --reboot
name: s390x-iommu-uperf
vars: {seconds: 30}
include: builtin:s390x-lazy-iommu
measure:
  # The workload of Launchpad bug 2071471: 250 connections, a request of 200 bytes and a reply of 1000.
  command: |
    profile=$(mktemp) && trap 'rm -f "$profile"' EXIT
    cat >"$profile" <<'XML'
    <?xml version="1.0"?>
    <profile name="request-reply">
      <group nthreads="250">
        <transaction iterations="1">
          <flowop type="connect" options="remotehost=$peer protocol=tcp tcp_nodelay"/>
        </transaction>
        <transaction duration="$duration">
          <flowop type="write" options="size=200"/>
          <flowop type="read" options="size=1000"/>
        </transaction>
        <transaction iterations="1">
          <flowop type="disconnect"/>
        </transaction>
      </group>
    </profile>
    XML
    peer={{ peer }} duration={{ seconds }}s uperf -m "$profile"
  parse: uperf
  rounds: 4
