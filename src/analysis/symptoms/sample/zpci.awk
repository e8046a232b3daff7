# From kt_list_zpci: a row for each PCI function. Its last counter ends it. arch/s390/pci/pci_debug.c
$1 == "device" { name = $2; mode = $3 }
/Unmapped pages:/ { unmapped = $NF }
/Global RPCITs:/ { global = $NF }
/Sync RPCITs:/ { printf "%s sync_rpcits=%s global_rpcits=%s unmapped_pages=%s mode=%s name=%s\n", $NF, $NF, global, unmapped, mode, name }
/FMB statistics disabled/ { printf "0 mode=%s name=%s\n", mode, name }
