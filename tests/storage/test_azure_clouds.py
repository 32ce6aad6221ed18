"""Azure's other clouds. Only the client's settings are checked, and no request is made."""

import pytest

from querybeat.config import StorageConfig
from querybeat.errors import Denied
from querybeat.storage import Storage

GOVERNMENT = "wasbs://box@acme.blob.core.usgovcloudapi.net/"
PUBLIC = "wasbs://box@acme.blob.core.windows.net/"


def storage(*roots, **settings):
    return Storage(roots, StorageConfig(azure={"account_key": "YQ==", **settings}))


def client_settings(root, **settings):
    built = storage(root, **settings)._bucket("az://box")._client.config
    return built.get("endpoint"), built.get("authority_host")


@pytest.mark.parametrize("service", ["wasbs://box@acme.blob", "abfss://box@Acme.dfs"])
@pytest.mark.parametrize(
    ("domain", "authority"),
    [
        ("core.usgovcloudapi.net", "https://login.microsoftonline.us"),
        ("core.chinacloudapi.cn", "https://login.chinacloudapi.cn"),
    ],
)
def test_the_roots_host_is_the_endpoint(service, domain, authority):
    expected = (f"https://acme.blob.{domain}", authority)
    assert client_settings(f"{service}.{domain}/in") == expected
    assert client_settings(f"{service}.{domain}/in", account_name="acme") == expected


def test_the_public_cloud_and_a_configured_endpoint_are_left_alone():
    assert client_settings(PUBLIC) == (None, None)
    endpoint = "http://127.0.0.1:9/acme"
    assert client_settings(GOVERNMENT, endpoint=endpoint) == (endpoint, None)
    assert storage(PUBLIC, endpoint=endpoint).resolve(f"{GOVERNMENT}a") == "az://box/a"


@pytest.mark.parametrize(("root", "location"), [(GOVERNMENT, PUBLIC), (PUBLIC, GOVERNMENT)])
def test_an_account_of_the_same_name_in_another_cloud_is_outside_the_roots(root, location):
    assert storage(root).resolve(f"{root}a") == storage(root).resolve("az://box/a")
    with pytest.raises(Denied, match="another Azure cloud"):
        storage(root).resolve(location)
