"""A client for a bucket or container, from the settings and the environment.

With no credentials obstore asks the cloud's metadata address, which elsewhere hangs and then fails
obscurely. So a machine's own identity is used only where the environment asks for it.
"""

import os
import re
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from obstore.store import AzureStore, S3Store

from querybeat.config.settings import AzureConfig, S3Config
from querybeat.storage.backend import StoreUnavailable
from querybeat.storage.roots import AzureAccount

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
# Where a service principal signs in, by the end of its storage account's host.
_AZURE_AUTHORITIES = {
    ".usgovcloudapi.net": "https://login.microsoftonline.us",
    ".chinacloudapi.cn": "https://login.chinacloudapi.cn",
}


def s3_client(bucket: str, config: S3Config) -> S3Store:
    if not (config.access_key_id or _wants_instance_role() or _environment(*_S3_CREDENTIALS)):
        raise StoreUnavailable(
            "There are no credentials for S3. Set access_key_id and secret_access_key under "
            "[storage.s3], or AWS_EC2_METADATA_DISABLED=false to use the instance's role."
        )
    endpoint = _s3_endpoint(config)
    options = _given(
        endpoint=endpoint,
        region=config.region,
        access_key_id=config.access_key_id,
        secret_access_key=config.secret_access_key,
    )
    connection = _connection(endpoint)
    return S3Store(bucket, **options, **connection)


def exact_s3_client(config: S3Config) -> Any:
    """botocore's, for `ExactKeys`. Only after `s3_client` has found credentials."""
    from botocore.config import Config  # Slow to import, and seldom needed.
    from botocore.session import Session

    session = Session({"profile": (None, None, None, None)})
    for file in ("config_file", "credentials_file"):  # obstore does not read ~/.aws either.
        session.set_config_variable(file, os.devnull)
    if not _wants_instance_role():
        session.get_component("credential_provider").remove("iam-role")
    return session.create_client(
        "s3",
        endpoint_url=_s3_endpoint(config),
        region_name=config.region or _environment("AWS_REGION", "AWS_DEFAULT_REGION"),
        aws_access_key_id=config.access_key_id,
        aws_secret_access_key=config.secret_access_key,
        config=Config(connect_timeout=5, read_timeout=20, retries={"max_attempts": 2}),
    )


def _s3_endpoint(config: S3Config) -> str | None:
    return config.endpoint or _environment("AWS_ENDPOINT_URL", "AWS_ENDPOINT")


def _wants_instance_role() -> bool:
    return os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "false"


def azure_client(container: str, account: AzureAccount | None, config: AzureConfig) -> AzureStore:
    if not account:
        raise StoreUnavailable("No Azure account is named. Set account_name under [storage.azure].")
    if not (config.account_key or config.sas_token or _environment(*_AZURE_CREDENTIALS)):
        raise StoreUnavailable(
            "There are no credentials for Azure. Set account_key or sas_token under "
            "[storage.azure], or AZURE_CLIENT_ID to use a managed identity."
        )
    endpoint = account.endpoint or (account.host and f"https://{account.host}")
    options = _given(
        endpoint=endpoint,
        authority_host=_azure_authority(endpoint or ""),
        account_name=account.name,
        account_key=config.account_key,
        sas_key=config.sas_token,
    )
    return AzureStore(container, **options, **_connection(endpoint))


def _azure_authority(endpoint: str) -> str | None:
    if _environment("AZURE_AUTHORITY_HOST", "AZURE_STORAGE_AUTHORITY_HOST"):
        return None  # obstore reads these itself.
    host = urlsplit(endpoint).hostname or ""
    return next((url for end, url in _AZURE_AUTHORITIES.items() if host.endswith(end)), None)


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
