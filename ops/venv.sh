# Sourced by ops/run and ops/test, which set $root to the checkout.

venv=$root/.venv

fail() {
    echo "$*" >&2
    exit 1
}

make_venv() {
    for python in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -m venv "$venv" >&2
            return
        fi
    done
    fail "Feedwright needs Python 3.11 or newer, and there is none on PATH."
}

# Installs the pins in ops/$1 and this checkout, with its client, into $venv, unless that is done already.
install_pins() {
    stamp=$venv/$1.installed
    wanted="$root $(cat "$root/ops/$1" "$root/pyproject.toml" "$root/client/pyproject.toml" | cksum)"
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return

    echo "Installing Python packages into $venv. The first time takes a minute or two." >&2
    [ -x "$venv/bin/pip" ] || make_venv
    pip_install --requirement "$root/ops/$1"
    pip_install --no-deps --editable "$root" --editable "$root/client"
    echo "$wanted" >"$stamp"
}

pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
}
