"""Every key of `querybeat.toml`, with its default."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

Program = Annotated[tuple[str, ...], Field(min_length=1)]  # An argument list; no shell reads it.
Secret = Annotated[str, Field(min_length=1)]
EncryptionKey = Annotated[str, Field(min_length=32)]
_SCHEME = re.compile(r"([a-z][\w+.-]*)://")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class ClusterConfig(Section):
    url: str = Field(repr=False)
    password: Secret | None = Field(default=None, repr=False)  # Loading also puts it in `url`.
    max_running: PositiveInt | None = None
    exactly_once: bool | None = None  # Default: on for the embedded engine alone.
    run_as_owner: bool = False
    db_tap_id: int | None = None
    memory_limit: str | None = None  # For the embedded engine, such as "4GB".
    spill_limit: str | None = None  # Likewise, for what does not fit and goes to the disk.

    spark_submit: Program | None = None
    hadoop: Program | None = None
    hadoop_streaming_jar: str | None = None
    s3distcp_jar: str | None = None
    pig: Program | None = None
    environment: dict[str, str] = Field(default={}, repr=False)  # For the programs above and below.

    resume: Program | None = None
    suspend: Program | None = None
    scale: Program | None = None  # `{size}` in an argument becomes the wanted size.
    resume_timeout_seconds: PositiveFloat = 600
    idle_seconds: PositiveFloat = 600
    min_size: PositiveInt = 1
    max_size: PositiveInt = 1
    runs_per_size: PositiveInt = 4

    @property
    def scheme(self) -> str:
        """It names the engine. Empty if the URL has none."""
        url = self.url.lower()
        if url.startswith("jdbc:hive2://"):
            return "hive"
        found = _SCHEME.match(url)
        return found[1] if found else ""


class S3Config(Section):
    """What is not set here comes from the usual `AWS_*` variables."""

    endpoint: str | None = None
    region: str | None = None
    access_key_id: str | None = Field(default=None, repr=False)
    secret_access_key: str | None = Field(default=None, repr=False)


class AzureConfig(Section):
    """What is not set here comes from the usual `AZURE_*` variables."""

    endpoint: str | None = None
    account_name: str | None = None
    account_key: str | None = Field(default=None, repr=False)
    sas_token: str | None = Field(default=None, repr=False)


class StorageConfig(Section):
    s3: S3Config = S3Config()
    azure: AzureConfig = AzureConfig()


class RangerConfig(Section):
    url: str
    hive_service: str | None = None
    schedule_service: str | None = None
    user: str | None = None
    password: str | None = Field(default=None, repr=False)
    poll_seconds: PositiveFloat = 30


class SignInConfig(Section):
    """An OpenID Connect provider."""

    issuer: str
    client_id: str = Field(min_length=1)
    client_secret: Secret | None = Field(default=None, repr=False)
    label: str = "your company account"
    scopes: tuple[str, ...] = ("profile", "email")  # Beside `openid`.
    ca_file: Path | None = None
    name_claim: str = "preferred_username"
    groups_claim: str = "groups"
    groups: dict[str, tuple[str, ...]] = {}  # Ours, for each of the provider's.
    default_groups: tuple[str, ...] = ()  # For everyone whom the provider lets in.


class Config(Section):
    """`config.loading.load` fills in the defaults that depend on the home folder."""

    metastore: str = Field(default="", repr=False)
    metastore_password: Secret | None = Field(default=None, repr=False)
    namespace: str = Field(default="hive", min_length=1, max_length=255)
    workers: PositiveInt = 16
    spare_workers: NonNegativeInt | None = None
    max_statements: PositiveInt = 64
    max_statements_per_user: PositiveInt = 16
    execute: bool = True
    lease_seconds: float = Field(default=30, ge=1, le=3600)
    drain_seconds: float = Field(default=20, ge=0)
    retention_days: float = Field(default=30, le=36_500)  # Negative keeps everything.
    max_output_mb: PositiveInt = 2000  # For all stored results and logs.
    max_schedules_in_metrics: NonNegativeInt = 1000
    probe_seconds: PositiveFloat = 5
    rerun_limit: PositiveInt = 20
    disable_after_failures: NonNegativeInt = 0
    skip_after_failures: NonNegativeInt = 0
    data_roots: tuple[str, ...] = ()
    script_roots: tuple[str, ...] = ()
    spool_folder: Path = Path("spool")
    max_spool_mb: PositiveInt = 20_000  # For each load.
    public_url: str | None = None  # The start of links in alerts. Default: the node's own.
    log_format: Literal["text", "json"] = "text"
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    encryption_key: EncryptionKey | None = Field(default=None, repr=False)
    old_encryption_keys: tuple[EncryptionKey, ...] = Field(default=(), repr=False)
    login_hours: float = Field(default=12, gt=0, le=168)
    sign_in: SignInConfig | None = None
    hive_idle_seconds: PositiveFloat = 3600
    clusters: dict[str, ClusterConfig] = {}
    storage: StorageConfig = StorageConfig()
    ranger: RangerConfig | None = None

    @property
    def spare_worker_count(self) -> int:
        """At least two, since the last one is kept for an owner who has nothing running."""
        return max(self.workers, 2) if self.spare_workers is None else self.spare_workers
