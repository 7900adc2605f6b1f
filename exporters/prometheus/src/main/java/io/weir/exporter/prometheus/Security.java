package io.weir.exporter.prometheus;

import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Settings;
import io.weir.wire.SecretFile;
import io.weir.wire.Tls;
import io.weir.wire.http.Guard;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** The settings that guard an endpoint. */
final class Security {
  static final Setting<Optional<Path>> CERT =
      Setting.path(
          "prometheus.tls.cert",
          "A PEM file with the certificate and then its issuers. Setting it turns TLS on.");
  static final Setting<Optional<Path>> KEY =
      Setting.path(
          "prometheus.tls.key",
          "A PEM file with the certificate's private key. One file may hold both.");
  static final Setting<Optional<Path>> TOKEN =
      Setting.path("prometheus.token.file", "A file with the bearer token that scrapes must send.");

  // These names are too far from a real one to be caught as slips, yet they ask for a guard.
  private static final List<String> GUESSES =
      List.of(
          "token",
          "token.path",
          "bearer.token",
          "bearer.token.file",
          "tls",
          "tls.cert.file",
          "tls.key.file",
          "tls.certificate",
          "cert",
          "key",
          "host",
          "bind",
          "bind.address");

  private Security() {}

  static Guard of(Settings settings) {
    for (String guess : GUESSES) {
      var setting = Setting.text("prometheus." + guess, "", "Not a setting.");
      String origin = settings.origin(setting).orElse(null);
      if (origin != null) {
        throw new SettingException(
            "%s in %s is not a setting, and ignoring it could leave the endpoint open. Use one of %s."
                .formatted(setting, origin, PrometheusEndpoint.settings()));
      }
    }
    Optional<Supplier<String>> token = SecretFile.of(settings, TOKEN).map(Guard::tokenIn);
    return new Guard(tls(settings).orElse(null), token.orElse(null));
  }

  private static Optional<Tls> tls(Settings settings) {
    Optional<SecretFile> cert = SecretFile.of(settings, CERT);
    Optional<SecretFile> key = SecretFile.of(settings, KEY);
    if (cert.isPresent() != key.isPresent()) {
      throw new SettingException(
          "TLS needs both %s and %s. Set %s too; one file may hold both."
              .formatted(CERT, KEY, cert.isPresent() ? KEY : CERT));
    }
    var problems = new Problems(Security.class.getPackageName());
    // The server asks no client for a certificate. Trusting its own saves loading the JVM's.
    return cert.map(it -> new Tls(it, key.get(), it, text -> problems.log(Level.WARNING, text)));
  }
}
