package io.weir.exporter.otlp;

import io.weir.exporter.otlp.Variables.Value;
import io.weir.spi.Setting;
import io.weir.spi.Text;
import java.net.URI;
import java.util.Locale;
import okhttp3.HttpUrl;

/** Where metrics go, and by which protocol. A bad value is refused: there is no safe fallback. */
record Endpoint(HttpUrl url, boolean grpc) {
  private static final String HTTP = "http/protobuf";
  private static final String GRPC = "grpc";
  private static final int HTTP_PORT = 4318;
  private static final int GRPC_PORT = 4317;
  private static final String METRICS_PATH = "/v1/metrics";
  private static final String EXAMPLE =
      "; expected a URL such as http://collector:4318 or http://[::1]:4318";

  private static final Setting<Boolean> INSECURE =
      Setting.bool("otel.exporter.otlp.insecure", false, "No TLS to a gRPC host:port.");

  static Endpoint from(Variables variables) {
    boolean grpc = variables.option("protocol").map(Endpoint::isGrpc).orElse(false);
    String usual = "http://localhost:" + (grpc ? GRPC_PORT : HTTP_PORT);
    Value given = variables.option("endpoint").orElse(new Value(usual, "the default"));
    if (grpc) {
      HttpUrl url = parse(given, variables.get(INSECURE) ? "http://" : "https://");
      if (!url.encodedPath().equals("/") || url.query() != null) {
        throw given.invalid(GRPC + " takes no path or query; remove it, or use " + HTTP);
      }
      return new Endpoint(url, grpc);
    }
    HttpUrl url = parse(given, "");
    if (variables.forMetrics("endpoint").isEmpty()) {
      String path = url.encodedPath().replaceFirst("/+$", "") + METRICS_PATH;
      url = url.newBuilder().encodedPath(path).build();
    }
    return new Endpoint(url, grpc);
  }

  /** Returns the URL without its query, which may hold a key. */
  URI shown() {
    String shown = url.newBuilder().query(null).build().uri().toString();
    return URI.create(grpc ? shown.replaceFirst("/$", "") : shown);
  }

  /** Returns what to check when the receiver cannot be reached or does not understand. */
  String advice() {
    if (url.port() == (grpc ? HTTP_PORT : GRPC_PORT)) {
      String usual = grpc ? HTTP : GRPC;
      return "That port usually takes " + usual + ": set OTEL_EXPORTER_OTLP_PROTOCOL=" + usual;
    }
    if (url.encodedPath().endsWith(METRICS_PATH + METRICS_PATH)) {
      return "Leave " + METRICS_PATH + " out of OTEL_EXPORTER_OTLP_ENDPOINT";
    }
    return "Check the receiver, OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_PROTOCOL";
  }

  @Override
  public String toString() {
    return shown() + " (" + (grpc ? GRPC : HTTP) + ")";
  }

  private static boolean isGrpc(Value protocol) {
    return switch (protocol.text().toLowerCase(Locale.ROOT)) {
      case GRPC -> true;
      case HTTP, "http" -> false;
      default ->
          throw protocol.invalid(
              Text.quote(protocol.text()) + " is not supported; use " + HTTP + " or " + GRPC);
    };
  }

  private static HttpUrl parse(Value given, String impliedScheme) {
    String text = given.text().contains("://") ? given.text() : impliedScheme + given.text();
    if (text.matches("(?s)[^?]*?//[^/?]*@.*")) {
      throw given.invalid("a URL cannot carry credentials; put them in OTEL_EXPORTER_OTLP_HEADERS");
    }
    if (!text.contains("://")) {
      throw given.invalid("write http:// or https:// before the host");
    }
    HttpUrl url;
    try {
      url = HttpUrl.get(text);
    } catch (IllegalArgumentException e) {
      // It names the faulty part, and after a colon quotes it.
      throw given.invalid(String.valueOf(e.getMessage()).split(":", 2)[0] + EXAMPLE);
    }
    // HttpUrl is as lenient as a browser, and would take an unexpanded $(NODE_IP) or a comment.
    if (!url.host().matches("[\\w.:-]+")) {
      throw given.invalid("Invalid URL host" + EXAMPLE);
    }
    if (text.contains(" ") || url.fragment() != null) {
      throw given.invalid("a character of its path or query must be percent-encoded");
    }
    return url;
  }
}
