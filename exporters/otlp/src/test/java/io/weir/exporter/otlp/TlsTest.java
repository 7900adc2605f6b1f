package io.weir.exporter.otlp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.weir.spi.SettingException;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.testing.otlp.OtlpReceiver.Protocol;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import okhttp3.tls.HandshakeCertificates;
import okhttp3.tls.HeldCertificate;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class TlsTest {
  private static final String PREFIX = "OTEL_EXPORTER_OTLP_";
  private static final HeldCertificate AUTHORITY =
      new HeldCertificate.Builder().certificateAuthority(0).build();
  private static final HeldCertificate LOOPBACK =
      new HeldCertificate.Builder()
          .addSubjectAlternativeName("127.0.0.1")
          .signedBy(AUTHORITY)
          .build();

  @TempDir Path folder;

  @ParameterizedTest
  @EnumSource
  void mutualTlsDelivers(Protocol protocol) throws Exception {
    try (Rig rig = rig(protocol)) {
      rig.send(9);

      assertThat(rig.bytesReceived()).isEqualTo(9);
    }
  }

  @ParameterizedTest
  @EnumSource
  void receiverThatIsNotTrustedGetsNothing(Protocol protocol) throws IOException {
    try (Rig rig = rig(protocol).with(PREFIX + "CERTIFICATE", "")) {
      assertThatIOException()
          .isThrownBy(() -> rig.send(9))
          .withMessageContainingAll("TLS failed", PREFIX + "CERTIFICATE");
      assertThat(rig.receiver.requests()).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "CERTIFICATE, missing, does not exist",
    "CERTIFICATE, empty, holds no certificate",
    "CERTIFICATE, text, holds no certificate",
    "CLIENT_KEY, text, holds no private key",
    "CLIENT_CERTIFICATE, text, holds no certificate",
    "CLIENT_KEY, unset, CLIENT_CERTIFICATE: it needs OTEL_EXPORTER_OTLP_CLIENT_KEY",
    "CLIENT_CERTIFICATE, unset, CLIENT_KEY: it needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE",
    "CLIENT_KEY, base64, CLIENT_KEY names no file",
    "CLIENT_KEY, inline, not to its content"
  })
  void badFileIsRefusedAtTheStart(String option, String fault, String message) throws IOException {
    String value =
        switch (fault) {
          case "missing" -> folder.resolve("missing").toString();
          case "empty" -> file("");
          case "text" -> file("Not PEM.");
          case "inline" -> LOOPBACK.privateKeyPkcs8Pem();
          // As a Kubernetes secret holds it.
          case "base64" ->
              Base64.getEncoder().encodeToString(LOOPBACK.privateKeyPkcs8Pem().getBytes(UTF_8));
          default -> "";
        };
    try (Rig rig = rig(Protocol.HTTP).with(PREFIX + option, value)) {
      assertThatExceptionOfType(SettingException.class)
          .isThrownBy(rig::exporter)
          .withMessageContainingAll(PREFIX + option, message)
          .withMessageNotContainingAny("-----BEGIN", "LS0tLS1CRUdJT");
    }
  }

  private Rig rig(Protocol protocol) throws IOException {
    HandshakeCertificates server =
        new HandshakeCertificates.Builder()
            .heldCertificate(LOOPBACK)
            .addTrustedCertificate(AUTHORITY.certificate())
            .build();
    var tls = new OtlpReceiver.Tls(server.keyManager(), server.trustManager());
    return new Rig(OtlpReceiver.start(protocol, tls))
        .with(PREFIX + "CERTIFICATE", file(AUTHORITY.certificatePem()))
        .with(PREFIX + "CLIENT_KEY", file(LOOPBACK.privateKeyPkcs8Pem().replace("\n", "\r\n")))
        .with(PREFIX + "CLIENT_CERTIFICATE", file(LOOPBACK.certificatePem()));
  }

  private String file(String text) throws IOException {
    return Files.writeString(Files.createTempFile(folder, "", ".pem"), text).toString();
  }
}
