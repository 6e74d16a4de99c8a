"""profd-push.service in its sandbox, against a listener on the VM's loopback that takes all."""

import pytest

SETTINGS = r"""
    cat >/usr/local/bin/take-push <<'END'
#!/bin/bash
while read -r line && [[ $line != $'\r' ]]; do
    echo "$line" >>/run/pushed
    [[ $line != Content-Length:* ]] || length=${line//[^0-9]/}
done
head --bytes "$length" >>/run/pushed
printf 'HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n'
END
    chmod +x /usr/local/bin/take-push
    systemd-run --unit take-push systemd-socket-activate --listen 127.0.0.1:4040 --accept --inetd \
        /usr/local/bin/take-push
    echo s3cret | install --mode 640 --group profd-push /dev/stdin /etc/profd-push.token
    echo URL=http://localhost:4040 >/etc/profd-push.conf
    mkdir -p /opt/debug
    cp /usr/local/bin/spin /opt/debug
    echo OPTIONS=--interval 2s --unit shop --token-file /etc/profd-push.token \
        --debug-dir /opt/debug >>/etc/profd-push.conf
"""


@pytest.mark.smoke
def test_pushes_other_users_units_once_it_is_started(vm):
    assert vm.run("systemctl is-enabled profd-push", status=1).output == "disabled"
    vm.run(SETTINGS)
    vm.run("""
        systemctl start profd-push
        until [ -e /var/lib/profd-push/cursor ]; do sleep 0.5; done
        systemd-run --wait --unit shop --uid user spin 1
        until grep --quiet --no-messages shop.service /run/pushed; do sleep 0.5; done
        systemctl stop profd-push take-push
    """)
    pushed = vm.run(r"tr --complement --squeeze-repeats '[:print:]' ' ' </run/pushed").output
    assert "Bearer s3cret" in pushed and "service_name shop " in pushed
    journal = vm.run("journalctl --sync; journalctl --unit profd-push").output
    assert "Pushed" in journal and "Failed with result" not in journal and "s3cret" not in journal

    # A worker has entered its own sandbox inside the service's, and has read the build-id.
    assert "worker" not in journal and "crashed" not in journal
    assert vm.run("grep -rlE '[0-9a-f]{40}' /var/cache/profd-push/profd").output
