"""An obstore client for a bucket or container, from the settings and the environment.

With no credentials obstore asks the cloud's metadata address, which elsewhere hangs and then fails
obscurely. So a machine's own identity is used only where the environment asks for it.
"""

import os
import re
from datetime import timedelta
from typing import Any

from obstore.store import AzureStore, S3Store

from querybeat.config.settings import AzureConfig, S3Config
from querybeat.storage.backend import StoreUnavailable

_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./-]*)?", re.ASCII)
_S3_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
)
_AZURE_CREDENTIALS = (
    "AZURE_STORAGE_ACCOUNT_KEY",
    "AZURE_STORAGE_ACCESS_KEY",
    "AZURE_STORAGE_SAS_KEY",
    "AZURE_STORAGE_SAS_TOKEN",
    "AZURE_STORAGE_TOKEN",
    "AZURE_CLIENT_ID",
    "AZURE_MSI_ENDPOINT",
)


def s3_client(bucket: str, config: S3Config) -> S3Store:
    instance_role = os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "false"
    if not (config.access_key_id or instance_role or _environment(*_S3_CREDENTIALS)):
        raise StoreUnavailable(
            "There are no credentials for S3. Set access_key_id and secret_access_key under "
            "[storage.s3], or AWS_EC2_METADATA_DISABLED=false to use the instance's role."
        )
    endpoint = config.endpoint or _environment("AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    options = _given(
        endpoint=endpoint,
        region=config.region,
        access_key_id=config.access_key_id,
        secret_access_key=config.secret_access_key,
    )
    connection = _connection(endpoint)
    return S3Store(bucket, **options, **connection)


def azure_client(container: str, account: str | None, config: AzureConfig) -> AzureStore:
    if not account:
        raise StoreUnavailable("No Azure account is named. Set account_name under [storage.azure].")
    if not (config.account_key or config.sas_token or _environment(*_AZURE_CREDENTIALS)):
        raise StoreUnavailable(
            "There are no credentials for Azure. Set account_key or sas_token under "
            "[storage.azure], or AZURE_CLIENT_ID to use a managed identity."
        )
    endpoint = config.endpoint or _environment("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT")
    options = _given(
        endpoint=endpoint,
        account_name=account,
        account_key=config.account_key,
        sas_key=config.sas_token,
    )
    return AzureStore(container, **options, **_connection(endpoint))


def _connection(endpoint: str | None) -> dict[str, Any]:
    """Few retries: a probe comes round again, and a run has retries of its own."""
    # obstore takes any text here, and panics at the first request.
    if endpoint and not _ENDPOINT.fullmatch(endpoint):
        raise ValueError("The endpoint is not an http or https URL.")
    return {
        "client_options": {
            "allow_http": bool(endpoint and endpoint.startswith("http://")),
            "connect_timeout": timedelta(seconds=5),
            "read_timeout": timedelta(seconds=20),
            "timeout": timedelta(hours=1),  # For a whole download; silence is caught above.
        },
        "retry_config": {"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
    }


def _given(**options: str | None) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def _environment(*names: str) -> str | None:
    return next((os.environ[name] for name in names if os.environ.get(name)), None)
