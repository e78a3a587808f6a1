"""The password and certificates, read afresh for each connection so that they can be renewed."""

import os
import ssl

from modeshift.config import MqttConfig
from modeshift.errors import ConfigError


def check_credentials(config: MqttConfig) -> None:
    """Raise ConfigError now for a password or certificate that could never be loaded."""
    read_password(config)
    tls_context(config)


def read_password(config: MqttConfig) -> str | None:
    if config.password_file:
        try:
            return config.password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except (OSError, UnicodeDecodeError) as error:
            # A decoding error would quote a byte of the password.
            cause = getattr(error, "strerror", "not UTF-8 text")
            raise ConfigError(f"`password_file` {config.password_file}: {cause}") from None
    if config.password_env:
        if config.password_env not in os.environ:
            # The name is left out: a user may have put the password itself there.
            raise ConfigError("`password_env` names an environment variable that is not set")
        return os.environ[config.password_env]
    return None


def tls_context(config: MqttConfig) -> ssl.SSLContext | None:
    if not config.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
    except OSError as error:
        raise ConfigError(f"`ca_file` {config.ca_file}: {error.strerror}") from error
    if config.cert_file:
        try:
            # Without a password, OpenSSL would stop and prompt for that of an encrypted key.
            context.load_cert_chain(config.cert_file, config.key_file, password="")
        except OSError as error:
            raise ConfigError(
                f"`cert_file` {config.cert_file} and `key_file` are not a readable certificate "
                f"and its unencrypted key: {error.strerror}"
            ) from error
    return context
