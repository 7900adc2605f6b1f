package io.weir.exporter.otlp;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.opentelemetry.sdk.common.export.GrpcStatusCode;
import io.weir.spi.Unit;
import java.io.EOFException;
import java.io.IOException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLException;
import okhttp3.Headers;
import okhttp3.HttpUrl;
import okhttp3.Response;
import okio.Buffer;
import okio.BufferedSource;
import okio.ByteString;
import okio.GzipSource;
import okio.Okio;

/**
 * What became of one request, read from the receiver's answer as the OTLP specification says.
 *
 * @param problem empty if all went well; it may repeat a secret
 * @param remedy empty unless the problem points to one
 * @param rejected how many items of an accepted request the receiver left out
 * @param pause how long the receiver asks to be left alone; zero if it does not
 */
record Reply(Outcome outcome, String problem, String remedy, long rejected, Duration pause) {
  enum Outcome {
    /** The receiver took the request. Unless it rejected points, a problem is only a warning. */
    ACCEPTED,
    /** The receiver objects to something in this request, and may take others. */
    INVALID,
    /** The receiver failed in a way that the specification calls final, and may have taken part. */
    REFUSED,
    /** The receiver may take the same points in smaller requests. */
    TOO_LARGE,
    /** The request was not let in, and trying again at once will not help. */
    BARRED,
    /** The receiver may take the same request soon. */
    BUSY,
    /** The receiver may have taken the request, or may take it soon. */
    UNANSWERED;

    boolean isRetryable() {
      return this == BUSY || this == UNANSWERED;
    }

    /** Returns whether this very request must never go again. */
    boolean isFinal() {
      return !isRetryable() && this != BARRED;
    }
  }

  static final Reply ACCEPTED = new Reply(Outcome.ACCEPTED, "", "");

  private static final int MAX_BODY_BYTES = 256 << 10;
  // One mistaken header must not silence a process for good.
  private static final Duration LONGEST_PAUSE = Duration.ofHours(1);
  private static final String READ_LOG = "See the receiver's log";

  Reply(Outcome outcome, String problem, String remedy) {
    this(outcome, problem, remedy, 0, Duration.ZERO);
  }

  boolean isAccepted() {
    return outcome == Outcome.ACCEPTED;
  }

  static Reply ofHttp(Response response, Signal signal) throws IOException {
    ByteString body = read(requireNonNull(response.body()).source());
    // Some frameworks call even an empty body HTML.
    boolean page = body.size() > 0 && hasType(response, ".*html.*");
    if (response.isSuccessful()) {
      return page
          ? new Reply(Outcome.BARRED, "that URL is a web page, not an OTLP receiver", "")
          : success(body, signal);
    }
    if (response.isRedirect()) {
      return redirect(response);
    }
    // The body is Status { 2: message }, but Prometheus and proxies answer in plain text.
    ByteString message = new Protobuf(body).get(2).bytes();
    String text = page ? "a web page" : (message.size() > 0 ? message : body).utf8();
    Outcome outcome =
        switch (response.code()) {
          // The OpenTelemetry Collector says "request body too large" with this status, not 413.
          case 400 -> text.contains("body too large") ? Outcome.TOO_LARGE : Outcome.INVALID;
          case 401, 403 -> Outcome.BARRED;
          case 413 -> Outcome.TOO_LARGE;
          case 429, 503 -> Outcome.BUSY;
          case 502, 504 -> Outcome.UNANSWERED;
          default -> Outcome.REFUSED;
        };
    return error(
        outcome, "HTTP " + response.code() + detail(text), retryAfter(response.headers()), signal);
  }

  static Reply ofGrpc(Response response, Signal signal) throws IOException {
    Headers result = response.headers();
    ByteString message = ByteString.EMPTY;
    if (result.get("grpc-status") == null) {
      if (!hasType(response, "application/grpc.*")) {
        return response.isSuccessful()
            ? new Reply(Outcome.BARRED, "that URL does not speak gRPC", "")
            : ofHttp(response, signal);
      }
      message = unframe(requireNonNull(response.body()).source());
      result = response.trailers();
    }
    String number = requireNonNullElse(result.get("grpc-status"), "");
    if (!number.matches("\\d{1,2}")) {
      throw new IOException("its answer has no gRPC status");
    }
    GrpcStatusCode code = GrpcStatusCode.fromValue(Integer.parseInt(number));
    Optional<Duration> pause = retryInfo(result);
    Outcome outcome =
        switch (code) {
          case INVALID_ARGUMENT -> Outcome.INVALID;
          case UNAUTHENTICATED, PERMISSION_DENIED -> Outcome.BARRED;
          case RESOURCE_EXHAUSTED -> pause.isPresent() ? Outcome.BUSY : Outcome.TOO_LARGE;
          case UNAVAILABLE, ABORTED, OUT_OF_RANGE -> Outcome.BUSY;
          case CANCELLED, DEADLINE_EXCEEDED, DATA_LOSS -> Outcome.UNANSWERED;
          default -> Outcome.REFUSED;
        };
    String text = Variables.percentDecoded(requireNonNullElse(result.get("grpc-message"), ""));
    return code == GrpcStatusCode.OK
        ? success(message, signal)
        : error(outcome, "gRPC " + code + detail(text), pause.orElse(Duration.ZERO), signal);
  }

  static Reply ofFailure(Throwable failure) {
    String text = requireNonNullElse(failure.getMessage(), failure.toString());
    if (failure instanceof SSLException) {
      String remedy =
          "Check the endpoint's scheme, " + Option.CERTIFICATE + " and the client's key";
      return new Reply(Outcome.UNANSWERED, "TLS failed: " + text, remedy);
    }
    String lead = failure instanceof UnknownHostException ? "unknown host " : "";
    return new Reply(Outcome.UNANSWERED, lead + text, "");
  }

  /** Reads an export's response { 1: { 1: rejected items, 2: message } }. */
  private static Reply success(ByteString body, Signal signal) {
    if (body.size() > 0 && new Protobuf(body).all(1).isEmpty()) {
      String remedy = "If they do not arrive, check " + Option.ENDPOINT;
      return new Reply(Outcome.ACCEPTED, "its answer is not an OTLP reply", remedy);
    }
    Protobuf partial = new Protobuf(body).get(1);
    long rejected = Math.max(0, partial.get(1).number());
    String detail = detail(partial.get(2).bytes().utf8());
    String problem =
        (rejected > 0 ? "it rejected " + rejected + " " + signal.items : "it warns") + detail;
    return rejected == 0 && detail.isEmpty()
        ? ACCEPTED
        : new Reply(Outcome.ACCEPTED, problem, READ_LOG, rejected, Duration.ZERO);
  }

  private static Reply error(Outcome outcome, String problem, Duration asked, Signal signal) {
    if (outcome.isRetryable() && asked.compareTo(Duration.ZERO) > 0) {
      Duration pause = asked.compareTo(LONGEST_PAUSE) > 0 ? LONGEST_PAUSE : asked;
      String time = Unit.MICROSECONDS.format(pause.toNanos() / 1e3);
      String remedy =
          signal == Signal.METRICS
              ? "A later request carries the values; if this lasts, raise " + Option.INTERVAL
              : "If this lasts, raise the receiver's quota";
      return new Reply(outcome, "throttled for " + time + " by " + problem, remedy, 0, pause);
    }
    String remedy =
        switch (outcome) {
          case INVALID, BUSY -> READ_LOG;
          case BARRED -> "Check " + Option.HEADERS;
          case TOO_LARGE ->
              (signal == Signal.METRICS ? "Smaller requests do not help; raise" : "Raise")
                  + " the receiver's limit or quota";
          default -> "";
        };
    return new Reply(outcome, problem, remedy);
  }

  /** A redirect would take the headers along, perhaps to another host or without TLS. */
  private static Reply redirect(Response response) {
    String location = response.header("Location");
    HttpUrl target = location == null ? null : response.request().url().resolve(location);
    String shown =
        target == null
            ? "no valid URL"
            : target.newBuilder().username("").password("").query(null).fragment(null).toString();
    return new Reply(
        Outcome.BARRED,
        "HTTP " + response.code() + ": a redirect, which is not followed, to " + shown,
        "If that is a web page, such as a login, check %s and %s; if a receiver, send to it directly"
            .formatted(Option.ENDPOINT, Option.HEADERS));
  }

  /** Reads seconds, or a date by the receiver's clock. */
  private static Duration retryAfter(Headers headers) {
    String text = requireNonNullElse(headers.get("Retry-After"), "");
    Instant now = requireNonNullElse(headers.getInstant("Date"), Instant.now());
    return text.matches("\\d{1,18}")
        ? Duration.ofSeconds(Long.parseLong(text))
        : Duration.between(now, requireNonNullElse(headers.getInstant("Retry-After"), now));
  }

  /** Reads Status { 3: Any { 1: type, 2: RetryInfo { 1: { 1: seconds, 2: nanoseconds } } } }. */
  private static Optional<Duration> retryInfo(Headers result) {
    String details = requireNonNullElse(result.get("grpc-status-details-bin"), "");
    var status =
        new Protobuf(requireNonNullElse(ByteString.decodeBase64(details), ByteString.EMPTY));
    return status.all(3).stream()
        .filter(any -> any.get(1).bytes().utf8().endsWith("/google.rpc.RetryInfo"))
        .map(any -> any.get(2).get(1))
        .map(delay -> Duration.ofSeconds(delay.get(1).number(), delay.get(2).number()))
        .findFirst();
  }

  /** Returns the one message, and reads on to the end, which comes before the trailers. */
  private static ByteString unframe(BufferedSource body) throws IOException {
    if (body.exhausted()) {
      return ByteString.EMPTY;
    }
    boolean compressed = body.readByte() == 1;
    body.skip(Integer.BYTES); // Its length.
    ByteString message = read(compressed ? Okio.buffer(new GzipSource(body)) : body);
    body.readAll(Okio.blackhole());
    return message;
  }

  private static ByteString read(BufferedSource in) throws IOException {
    return in.request(MAX_BODY_BYTES) ? in.readByteString(MAX_BODY_BYTES) : in.readByteString();
  }

  private static boolean hasType(Response response, String pattern) {
    return requireNonNullElse(response.header("Content-Type"), "").matches("(?i)" + pattern);
  }

  private static String detail(String text) {
    return text.isBlank() ? "" : ": " + text.strip();
  }

  /**
   * A field of one of OTLP's replies, which the SDK leaves undecoded: a number, or the bytes of a
   * message or text. A field that is missing reads as zero or empty.
   *
   * <p>A library would harm the host: protobuf-java would compete with the version that the host's
   * generated code needs, and Wire has no module name.
   */
  record Protobuf(long number, ByteString bytes) {
    private static final int VARINT = 0;
    private static final int LENGTH_DELIMITED = 2;

    Protobuf(ByteString message) {
      this(0, message);
    }

    Protobuf get(int field) {
      return all(field).stream().findFirst().orElse(new Protobuf(ByteString.EMPTY));
    }

    /** Returns the values of a field, or none if these bytes are not such a message. */
    List<Protobuf> all(int field) {
      List<Protobuf> values = new ArrayList<>();
      try (Buffer in = new Buffer().write(bytes)) {
        while (!in.exhausted()) {
          long tag = varint(in);
          Protobuf value =
              switch ((int) tag & 7) {
                case VARINT -> new Protobuf(varint(in), ByteString.EMPTY);
                case LENGTH_DELIMITED -> new Protobuf(in.readByteString(varint(in)));
                default -> throw new IllegalArgumentException("No reply has a field of that type");
              };
          if (tag >> 3 == field) {
            values.add(value);
          }
        }
        return values;
      } catch (EOFException | IllegalArgumentException e) {
        return List.of();
      }
    }

    private static long varint(Buffer in) throws EOFException {
      long value = 0;
      byte next = -1;
      for (int shift = 0; next < 0; shift += 7) {
        next = in.readByte();
        value |= (next & 0x7fL) << shift;
      }
      return value;
    }
  }
}
