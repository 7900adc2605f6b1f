package io.weir.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.SettingException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;

/** Reads the files that a secured endpoint calls for. No message quotes what they hold. */
final class Credentials {
  static final int MAX_FILE_BYTES = 1 << 20;

  private Credentials() {}

  static String token(Path file) throws IOException {
    String token = read("--token-file", file).strip();
    if (token.isEmpty() || !token.chars().allMatch(c -> c > ' ' && c <= '~')) {
      throw new SettingException(
          "--token-file " + file + " must hold the token alone: one word of ASCII, in UTF-8.");
    }
    return token;
  }

  /** Returns sockets that trust the certificates in a PEM file, and no others. */
  static SSLSocketFactory trusting(Path file) throws IOException {
    var pem = new ByteArrayInputStream(read("--ca-file", file).getBytes(UTF_8));
    try {
      KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
      trusted.load(null, null);
      for (Certificate one : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
        trusted.setCertificateEntry(String.valueOf(trusted.size()), one);
      }
      if (trusted.size() == 0) {
        throw new CertificateException();
      }
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(trusted);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context.getSocketFactory();
    } catch (GeneralSecurityException e) {
      throw new SettingException(
          "--ca-file " + file + " must hold PEM certificates (BEGIN CERTIFICATE), and no key.");
    }
  }

  private static String read(String option, Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new SettingException(option + " " + file + " is a folder; name a file.");
    }
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_FILE_BYTES + 1);
      if (bytes.length > MAX_FILE_BYTES) {
        throw new SettingException(option + " " + file + " is larger than 1 MiB.");
      }
      return new String(bytes, UTF_8).replaceFirst("^\ufeff", "");
    }
  }
}
