package io.weir.exporter.otlp;

import io.weir.exporter.otlp.Variables.Value;
import io.weir.spi.SecretFile;
import io.weir.spi.TlsIdentity;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Whom the client trusts, and who it is. */
final class Tls {
  private final List<X509Certificate> trusted;
  private final Optional<TlsIdentity> identity;

  Tls(Variables variables) {
    trusted = variables.option("certificate").map(v -> file(v).certificates()).orElse(List.of());
    Optional<Value> key = variables.option("client.key");
    Optional<Value> certificate = variables.option("client.certificate");
    if (key.isPresent() && certificate.isEmpty()) {
      throw key.get().invalid("it needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE too");
    }
    if (key.isEmpty() && certificate.isPresent()) {
      throw certificate.get().invalid("it needs OTEL_EXPORTER_OTLP_CLIENT_KEY too");
    }
    identity =
        key.map(v -> TlsIdentity.of(file(certificate.orElseThrow()), file(v), variables::warn));
  }

  void configure(BiConsumer<SSLContext, X509TrustManager> client) throws IOException {
    try {
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (X509Certificate certificate : trusted) {
        store.setCertificateEntry("trusted-" + store.size(), certificate);
      }
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(trusted.isEmpty() ? null : store);
      SSLContext context = SSLContext.getInstance("TLS");
      KeyManager[] keys = identity.map(TlsIdentity::current).stream().toArray(KeyManager[]::new);
      context.init(keys, trust.getTrustManagers(), null);
      client.accept(context, (X509TrustManager) trust.getTrustManagers()[0]);
    } catch (GeneralSecurityException e) {
      throw new IOException("This JVM cannot set up TLS: " + e.getMessage(), e);
    }
  }

  private static SecretFile file(Value path) {
    try {
      return SecretFile.of(path.origin(), Path.of(path.text()));
    } catch (InvalidPathException e) {
      throw path.invalid("expected the path of a PEM file");
    }
  }
}
