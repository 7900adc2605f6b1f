package io.weir.wire.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.Problems;
import io.weir.wire.SecretFile;
import io.weir.wire.Tls;
import java.io.IOException;
import java.net.Socket;
import java.security.MessageDigest;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/**
 * What guards an endpoint. Its files are read at each scrape, so a new certificate or token takes
 * effect at once. Two are equal when they read the same files.
 */
public record Guard(@Nullable Tls tls, @Nullable Supplier<String> token) {
  private static final String SCHEME = "Bearer ";
  private static final int MAX_TOKEN_LENGTH = Request.MAX_BYTES / 2;

  /** An address, or a name that nobody can register in the public DNS, and any port. */
  private static final Pattern PRIVATE_HOST =
      Pattern.compile(
          "(?i)(\\[[0-9a-f:.]+]|[0-9.]+|[^.:]+|[^:]+\\.(localhost|local|internal))(:\\d*)?");

  /** Returns the socket to talk on. A TLS handshake comes with its first read. */
  Socket wrap(Socket plain) throws IOException {
    if (tls == null) {
      return plain;
    }
    var socket =
        (SSLSocket) tls.current().factory().createSocket(plain, null, /* autoClose= */ true);
    socket.setEnabledProtocols(new String[] {"TLSv1.3", "TLSv1.2"});
    return socket;
  }

  /** Checks an Authorization header. Throws, and so admits nobody, if the file has gone bad. */
  boolean admits(String authorization, Problems problems) {
    if (token == null || !authorization.regionMatches(true, 0, SCHEME, 0, SCHEME.length())) {
      return token == null;
    }
    String expected = token.get();
    String given = word(authorization.substring(SCHEME.length()));
    boolean admitted = MessageDigest.isEqual(given.getBytes(UTF_8), expected.getBytes(UTF_8));
    if (!admitted && expected.matches("([\"']).*\\1")) {
      problems.warn(
          "A client's token was refused. The quotes in %s are part of the token: send them too, or remove them."
              .formatted(token));
    }
    return admitted;
  }

  /**
   * Returns whether a request may come from another site, whose own name has been made to resolve
   * to this server, so that the user's browser takes the two for one origin.
   *
   * <p>Scrapers come by any name, so only a browser is suspect. A script can change its browser's
   * languages but not leave them out. Nor can it add {@code Sec-Fetch-Mode}, which is sent only to
   * localhost and over TLS, where the certificate vouches for the name. A token stays with the
   * origin that it was given to, and so makes any name safe.
   */
  boolean mayBeRebound(Request request) {
    boolean isBrowser =
        request.headers().containsKey("accept-language")
            || request.header("user-agent").contains("Gecko");
    return token == null
        && isBrowser
        && !request.headers().containsKey("sec-fetch-mode")
        && !PRIVATE_HOST.matcher(request.header("host")).matches();
  }

  /** Returns the token in a file, or throws an error that says what is wrong with it. */
  public static Supplier<String> tokenIn(SecretFile file) {
    var token = new TokenFile(file);
    var unused = token.get();
    return token;
  }

  private record TokenFile(SecretFile file) implements Supplier<String> {
    @Override
    public String get() {
      String token = word(file.read());
      if (!token.matches("[!-~]{1," + MAX_TOKEN_LENGTH + "}")) {
        throw file.invalid(
            token.isEmpty() ? "is empty" : "does not hold a token",
            "Put one word of at most %s ASCII characters in it, as from openssl rand -hex 32, and save it as UTF-8"
                .formatted(MAX_TOKEN_LENGTH));
      }
      return token;
    }

    @Override
    public String toString() {
      return file.toString();
    }
  }

  /** A file's byte-order mark is no part of a token, though a scraper that reads it sends it. */
  private static String word(String text) {
    return text.replaceFirst("^\\s*+\ufeff", "").strip();
  }
}
