# shellcheck shell=sh
# Shares NICs out among rival rules. kt_claims holds a word LIST/NIC/RULE for each NIC that a rule has got.

kt_claims=

# kt_claim LIST RULE: give the rule those of the selected NICs that no other rule of its list has.
kt_claim() {
    for kt_nic in $kt_nics; do
        case $kt_claims in *" $1/$kt_nic/"*) ;; *) kt_claims="$kt_claims $1/$kt_nic/$2" ;; esac
    done
}

# kt_select_claimed LIST RULE: set kt_nics to the rule's NICs.
kt_select_claimed() {
    kt_nics=
    for kt_claimed in $kt_claims; do
        case $kt_claimed in "$1"/*/"$2")
            kt_claimed=${kt_claimed%/*}
            kt_nics="$kt_nics ${kt_claimed#*/}"
            ;;
        esac
    done
}
