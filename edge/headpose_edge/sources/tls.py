"""Making sure that an encrypted stream comes from the camera that its URL names."""

import re
import socket
import ssl
from urllib.parse import urlsplit

from ..errors import InputError
from ..system import systemd
from .pictures import cv2

TLS_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}

# The first versions of FFmpeg's avformat that check a certificate against a name, and an address.
_CHECKS_NAMES, _CHECKS_ADDRESSES = 62, 63
_CONNECT_SECONDS = 10


class Verifier:
    def __init__(self, url: str, ca_file: str | None) -> None:
        try:
            parts = urlsplit(url)
            self._host, self._port = parts.hostname or "", parts.port or TLS_PORTS[parts.scheme]
        except ValueError:  # its message would quote the password
            raise InputError("the stream URL has no valid host and port") from None
        is_address = re.fullmatch("[0-9.]+|.*:.*", self._host)
        if avformat_version() < (_CHECKS_ADDRESSES if is_address else _CHECKS_NAMES):
            raise InputError(
                f"OpenCV {cv2.__version__} cannot verify this camera's certificate; install OpenCV"
                " 5.1 or later, or use an unencrypted URL on a network that you trust"
            )
        authorities = ca_file and (systemd.credential(ca_file) or ca_file)
        # The FFmpeg in OpenCV's wheels does not know where this system keeps them.
        self._authorities = str(authorities or ssl.get_default_verify_paths().cafile or "")
        if not self._authorities:
            raise InputError("found no certificate authorities on this system; set camera.ca_file")
        try:
            self._context = ssl.create_default_context(cafile=self._authorities)
        except OSError as error:
            reason = "not a PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"camera.ca_file: {self._authorities}: {reason}") from error

    def options(self) -> dict[str, str]:
        return {"tls_verify": "1", "ca_file": self._authorities}

    def problem(self) -> str | None:
        """Why the certificate is refused, if it is. OpenCV gives no reasons."""
        try:
            with socket.create_connection((self._host, self._port), _CONNECT_SECONDS) as plain:
                self._context.wrap_socket(plain, server_hostname=self._host).close()
        except ssl.SSLCertVerificationError as error:
            return (
                f"its certificate is not trusted ({error.verify_message.rstrip('.')}); check the "
                "host's name and this board's clock, or give its authority in camera.ca_file"
            )
        except (OSError, UnicodeError):
            pass
        return None


def avformat_version() -> int:
    version = re.search(r"avformat: +YES \(([0-9]+)", cv2.getBuildInformation())
    return int(version[1]) if version else 0
