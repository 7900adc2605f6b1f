package io.weir.wire.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.InputStream;

/**
 * An HTTP response of known length, to be sent once.
 *
 * @param headers whole lines, each with its line end
 */
public record Response(String status, String headers, long length, InputStream body) {
  public static final String OK = "200 OK";
  public static final String FAILED = "500 Internal Server Error";

  /** Without these, another site could have a browser load an answer as a script or an image. */
  private static final String OWN_ORIGIN_ONLY =
      "Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\n";

  public static Response of(String status, String contentType, byte[] body) {
    return new Response(status, "", body.length, new ByteArrayInputStream(body))
        .with("Content-Type: " + contentType);
  }

  public static Response text(String status, String line) {
    return of(status, "text/plain; charset=utf-8", (line + "\n").getBytes(UTF_8));
  }

  public static Response redirect(String location) {
    return text("302 Found", "See " + location + ".").with("Location: " + location);
  }

  public Response with(String header) {
    return new Response(status, headers + header + "\r\n", length, body);
  }

  String head() {
    return "HTTP/1.1 %s\r\n%s%sContent-Length: %s\r\nConnection: close\r\n\r\n"
        .formatted(status, headers, OWN_ORIGIN_ONLY, length);
  }
}
