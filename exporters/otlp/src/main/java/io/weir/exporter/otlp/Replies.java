package io.weir.exporter.otlp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.opentelemetry.sdk.common.export.GrpcStatusCode;
import io.weir.exporter.otlp.Reply.Outcome;
import io.weir.spi.Unit;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.URLDecoder;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Locale;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.SSLException;
import okhttp3.Headers;
import okhttp3.HttpUrl;
import okhttp3.Response;

/** Reads the receiver's answers as the OTLP specification defines them. */
final class Replies {
  static final Reply TIMED_OUT = retry(Outcome.UNANSWERED, "no answer within " + Option.TIMEOUT);

  private static final int MAX_BODY_BYTES = 256 << 10;
  // One mistaken header must not silence a process for good.
  private static final long LONGEST_PAUSE_SECONDS = 3600;
  private static final String GRPC_STATUS = "grpc-status";

  private static final String READ_LOG = "See the receiver's log";
  private static final String AUTHORIZE = "Check " + Option.HEADERS;
  private static final String MAKE_ROOM =
      "Smaller requests do not help; raise the receiver's limit or quota";

  private Replies() {}

  static Reply http(Response response) throws IOException {
    int status = response.code();
    byte[] body = bodyOf(response).readNBytes(MAX_BODY_BYTES);
    String type = requireNonNullElse(response.header("Content-Type"), "").toLowerCase(Locale.ROOT);
    // Some frameworks call even an empty body HTML.
    boolean page = body.length > 0 && type.contains("html");
    if (response.isSuccessful()) {
      return page
          ? new Reply(Outcome.REFUSED, "that URL is a web page, not an OTLP receiver", "")
          : success(body, type.contains("protobuf"));
    }
    if (response.isRedirect()) {
      return redirect(response);
    }
    String problem = "HTTP " + status + detail(page ? "a web page" : errorText(body));
    return switch (status) {
      // The OpenTelemetry Collector says "request body too large" with this status, not 413.
      case 400 ->
          problem.contains("body too large")
              ? new Reply(Outcome.TOO_LARGE, problem, MAKE_ROOM)
              : new Reply(Outcome.INVALID, problem, READ_LOG);
      case 401, 403 -> new Reply(Outcome.BUSY, problem, AUTHORIZE);
      case 413 -> new Reply(Outcome.TOO_LARGE, problem, MAKE_ROOM);
      case 429 -> throttled(Outcome.BUSY, problem, retryAfter(response).orElse(Duration.ZERO));
      case 503 -> retry(Outcome.BUSY, problem, retryAfter(response));
      case 502, 504 -> retry(Outcome.UNANSWERED, problem, retryAfter(response));
      default -> new Reply(Outcome.REFUSED, problem, "");
    };
  }

  static Reply grpc(Response response) throws IOException {
    Headers result = response.headers();
    byte[] message = {};
    if (result.get(GRPC_STATUS) == null) {
      if (!requireNonNullElse(result.get("Content-Type"), "").startsWith("application/grpc")) {
        Reply proxys = http(response);
        boolean taken = proxys.outcome() == Outcome.ACCEPTED;
        return taken ? new Reply(Outcome.REFUSED, "that URL does not speak gRPC", "") : proxys;
      }
      message = unframe(bodyOf(response));
      result = response.trailers();
    }
    String number = requireNonNullElse(result.get(GRPC_STATUS), "");
    GrpcStatusCode code =
        number.matches("\\d{1,2}")
            ? GrpcStatusCode.fromValue(Integer.parseInt(number))
            : GrpcStatusCode.UNKNOWN;
    String problem = "gRPC " + code + detail(grpcMessage(result));
    Optional<Duration> pause = retryInfo(result);
    return switch (code) {
      case OK -> success(message, /* declared= */ true);
      case INVALID_ARGUMENT -> new Reply(Outcome.INVALID, problem, READ_LOG);
      case UNAUTHENTICATED, PERMISSION_DENIED -> new Reply(Outcome.BUSY, problem, AUTHORIZE);
      case RESOURCE_EXHAUSTED ->
          pause.isPresent()
              ? throttled(Outcome.BUSY, problem, pause.get())
              : new Reply(Outcome.TOO_LARGE, problem, MAKE_ROOM);
      case UNAVAILABLE, ABORTED, OUT_OF_RANGE -> retry(Outcome.BUSY, problem, pause);
      case CANCELLED, DEADLINE_EXCEEDED, DATA_LOSS -> retry(Outcome.UNANSWERED, problem, pause);
      case UNKNOWN -> new Reply(Outcome.UNANSWERED, problem, "");
      default -> new Reply(Outcome.REFUSED, problem, "");
    };
  }

  static Reply failure(Throwable failure) {
    String text = requireNonNullElse(failure.getMessage(), failure.toString());
    if (failure instanceof SSLException) {
      return new Reply(
          Outcome.UNANSWERED,
          "TLS failed: " + text,
          "Check the endpoint's scheme, " + Option.CERTIFICATE + " and the client's key");
    }
    if (failure instanceof InterruptedIOException) {
      return retry(Outcome.UNANSWERED, "the connection timed out");
    }
    return retry(
        Outcome.UNANSWERED,
        failure instanceof UnknownHostException ? "unknown host " + text : text);
  }

  /** Reads ExportMetricsServiceResponse { 1: { 1: rejected points, 2: message } }. */
  private static Reply success(byte[] body, boolean declared) {
    var response = new Protobuf(body);
    // Some short texts are valid protobuf by chance.
    boolean known = declared || body.length == 0 || !response.messages(1).isEmpty();
    if (!known || !response.isWellFormed()) {
      return new Reply(
          Outcome.ACCEPTED,
          "its answer is not an OTLP reply",
          "If they do not arrive, check " + Option.ENDPOINT);
    }
    long rejected = response.message(1).number(1);
    String message = response.message(1).message(2).text();
    return rejected > 0
        ? new Reply(
            Outcome.ACCEPTED_IN_PART,
            "it rejected " + rejected + " points" + detail(message),
            READ_LOG)
        : new Reply(
            Outcome.ACCEPTED, message.isBlank() ? "" : "it warns" + detail(message), READ_LOG);
  }

  /** The headers would go along, perhaps to another host or without TLS. */
  private static Reply redirect(Response response) {
    String location = response.header("Location");
    HttpUrl target = location == null ? null : response.request().url().resolve(location);
    String shown =
        target == null
            ? "no valid URL"
            : target.newBuilder().username("").password("").query(null).fragment(null).toString();
    return new Reply(
        Outcome.REFUSED,
        "HTTP " + response.code() + ": a redirect, which is not followed, to " + shown,
        "If that is a web page, such as a login, check %s and %s; if a receiver, send to it directly"
            .formatted(Option.ENDPOINT, Option.HEADERS));
  }

  private static Reply retry(Outcome outcome, String problem) {
    return new Reply(outcome, problem, "", /* retryable= */ true, Duration.ZERO);
  }

  private static Reply retry(Outcome outcome, String problem, Optional<Duration> pause) {
    if (pause.isPresent()) {
      return throttled(outcome, problem, pause.get());
    }
    String remedy = outcome == Outcome.BUSY ? READ_LOG : "";
    return new Reply(outcome, problem, remedy, /* retryable= */ true, Duration.ZERO);
  }

  private static Reply throttled(Outcome outcome, String problem, Duration pause) {
    String length = Unit.MICROSECONDS.format(pause.toNanos() / 1e3);
    return new Reply(
        outcome,
        (pause.isZero() ? "throttled" : "throttled for " + length) + " by " + problem,
        "A later request carries the values; if this lasts, raise " + Option.INTERVAL,
        /* retryable= */ true,
        pause);
  }

  /** Reads seconds, or a date by the receiver's clock. */
  private static Optional<Duration> retryAfter(Response response) {
    String text = requireNonNullElse(response.header("Retry-After"), "");
    if (text.matches("\\d{1,18}")) {
      return Optional.of(pause(Long.parseLong(text), 0));
    }
    Instant now = requireNonNullElse(response.headers().getInstant("Date"), Instant.now());
    return Optional.ofNullable(response.headers().getInstant("Retry-After"))
        .map(date -> pause(Duration.between(now, date).toSeconds(), 0));
  }

  /** Reads Status { 3: Any { 1: type, 2: RetryInfo { 1: { 1: seconds, 2: nanoseconds } } } }. */
  private static Optional<Duration> retryInfo(Headers result) {
    byte[] status;
    try {
      status =
          Base64.getDecoder().decode(requireNonNullElse(result.get("grpc-status-details-bin"), ""));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
    return new Protobuf(status)
        .messages(3).stream()
            .filter(any -> any.message(1).text().endsWith("/google.rpc.RetryInfo"))
            .findFirst()
            .map(any -> any.message(2).message(1))
            .map(delay -> pause(delay.number(1), (int) delay.number(2)));
  }

  private static Duration pause(long seconds, int nanos) {
    return Duration.ofSeconds(
        Math.max(0, Math.min(seconds, LONGEST_PAUSE_SECONDS)), Math.max(0, nanos));
  }

  /** Returns the one message, and reads on to the end, which comes before the trailers. */
  private static byte[] unframe(InputStream body) throws IOException {
    boolean compressed = body.read() == 1;
    body.readNBytes(Integer.BYTES); // Its length.
    byte[] message = body.readNBytes(MAX_BODY_BYTES);
    body.transferTo(OutputStream.nullOutputStream());
    if (!compressed) {
      return message;
    }
    try (var unzipped = new GZIPInputStream(new ByteArrayInputStream(message))) {
      return unzipped.readNBytes(MAX_BODY_BYTES);
    }
  }

  private static String grpcMessage(Headers result) {
    String encoded = requireNonNullElse(result.get("grpc-message"), "");
    try {
      return URLDecoder.decode(encoded.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      return encoded; // As gRPC's specification asks.
    }
  }

  /** Reads Status { 2: message }; Prometheus and proxies answer in plain text instead. */
  private static String errorText(byte[] body) {
    var status = new Protobuf(body);
    String message = status.message(2).text();
    return message.isEmpty() ? status.text() : message;
  }

  private static InputStream bodyOf(Response response) {
    return requireNonNull(response.body()).byteStream();
  }

  private static String detail(String text) {
    return text.isBlank() ? "" : ": " + text.strip();
  }
}
