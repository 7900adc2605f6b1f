package io.weir.exporter.otlp;

import static io.weir.exporter.otlp.Reply.Outcome.UNANSWERED;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.spi.RepeatingThread;
import io.weir.spi.SettingException;
import io.weir.wire.SecretFile;
import io.weir.wire.Tls;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeoutException;
import okhttp3.Call;
import okhttp3.ConnectionSpec;
import okhttp3.Headers;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.Buffer;
import okio.BufferedSink;
import okio.GzipSink;
import okio.Okio;
import org.jspecify.annotations.Nullable;

/**
 * Posts encoded requests to one endpoint, by HTTP or gRPC, once each. One thread at a time.
 *
 * <p>The SDK's senders are not used, and their OkHttp client takes no interceptor that could mend
 * them. They follow a redirect with the headers, which hold keys, and report the login page behind
 * it as a success. They let OkHttp resend a delta unseen. They hide a reply's headers from their
 * caller: its type, {@code Retry-After}, and the {@code RetryInfo} that alone tells a busy gRPC
 * receiver from a request that is too large. The exporters above them ignore rejected points, and
 * log the receiver's text with any secret that it repeats.
 */
final class Client implements AutoCloseable {
  private final Endpoint endpoint;
  private final boolean gzip;
  private final @Nullable Tls tls;
  private final Request template;
  // A read from a socket ignores an interrupt, so another thread makes the call.
  private final ExecutorService threads =
      Executors.newCachedThreadPool(task -> RepeatingThread.daemon("weir-otlp-call", task));
  private final OkHttpClient http;

  /** Connects to nothing until the first post. */
  Client(Endpoint endpoint, Headers headers, Variables variables) {
    this.endpoint = endpoint;
    this.gzip = variables.get(Option.GZIP);
    this.tls = tls(endpoint, variables);

    boolean grpc = endpoint.grpc();
    var request = new Request.Builder().url(endpoint.target()).headers(headers);
    if (headers.get("User-Agent") == null) {
      request.header("User-Agent", "Weir-OTLP-Exporter-Java");
    }
    if (grpc) {
      request.header("te", "trailers").header("grpc-accept-encoding", "gzip");
    }
    if (gzip) {
      request.header(grpc ? "grpc-encoding" : "Content-Encoding", "gzip");
    }
    this.template = request.build();

    var client = new OkHttpClient.Builder().followRedirects(false);
    if (!endpoint.url().isHttps()) {
      client.connectionSpecs(List.of(ConnectionSpec.CLEARTEXT));
      client.protocols(List.of(grpc ? Protocol.H2_PRIOR_KNOWLEDGE : Protocol.HTTP_1_1));
    }
    // The deadline of a post takes the place of these timeouts.
    this.http = client.readTimeout(Duration.ZERO).writeTimeout(Duration.ZERO).build();
  }

  /** Returns the reply, or what came in its place by a deadline of {@link System#nanoTime}. */
  Reply post(byte[] message, long deadline) throws IOException {
    var upload = new Upload(message);
    OkHttpClient client = http;
    if (tls != null) {
      // The copy shares the pool, which reuses a connection until the files change.
      Tls.Sockets sockets = tls.current();
      client = http.newBuilder().sslSocketFactory(sockets.factory(), sockets.trust()).build();
    }
    Call call = client.newCall(template.newBuilder().post(upload).build());
    try {
      return threads
          .submit(() -> execute(call, upload))
          .get(deadline - System.nanoTime(), NANOSECONDS);
    } catch (ExecutionException e) {
      return Reply.ofFailure(Objects.requireNonNullElse(e.getCause(), e));
    } catch (TimeoutException e) {
      call.cancel();
      return new Reply(UNANSWERED, "no answer within " + Option.TIMEOUT, "");
    } catch (InterruptedException e) {
      call.cancel();
      Thread.currentThread().interrupt();
      return new Reply(UNANSWERED, "no answer before the deadline for closing", "");
    }
  }

  @Override
  public void close() {
    threads.shutdownNow();
    http.connectionPool().evictAll();
  }

  private Reply execute(Call call, Upload upload) throws IOException {
    try (Response response = call.execute()) {
      Signal signal = endpoint.signal();
      return endpoint.grpc() ? Reply.ofGrpc(response, signal) : Reply.ofHttp(response, signal);
    } finally {
      boolean givenUp = call.isCanceled();
      call.cancel(); // Ends an upload that the receiver has answered without taking all of it.
      upload.writing.join(); // That ends soon after the call is canceled.
      if (givenUp) {
        // HTTP/2 would go on using a connection whose far end has vanished.
        http.connectionPool().evictAll();
      }
    }
  }

  /** Checks any file that is given. Plain HTTP with none is spared the cost of setting up TLS. */
  private static @Nullable Tls tls(Endpoint endpoint, Variables variables) {
    SecretFile trusted = variables.file(Option.CERTIFICATE);
    SecretFile certificate = variables.file(Option.CLIENT_CERTIFICATE);
    SecretFile key = variables.file(Option.CLIENT_KEY);
    if ((key == null) != (certificate == null)) {
      var given = key != null ? Option.CLIENT_KEY : Option.CLIENT_CERTIFICATE;
      var missing = key != null ? Option.CLIENT_CERTIFICATE : Option.CLIENT_KEY;
      throw new SettingException(
          variables.respell("Invalid " + given + ": it needs " + missing + " too."));
    }
    return endpoint.url().isHttps() || key != null || trusted != null
        ? new Tls(certificate, key, trusted, variables::warn)
        : null;
  }

  /**
   * The body of one request. Only the thread that makes the call may use it.
   *
   * <p>A gRPC receiver may refuse a message early and then take no more of it, as grpc-java does
   * with one that is too large. So a second thread writes, and the refusal can be read.
   */
  private final class Upload extends RequestBody {
    private final Buffer body = new Buffer();
    private CompletableFuture<Void> writing = CompletableFuture.completedFuture(null);

    Upload(byte[] message) throws IOException {
      var payload = new Buffer();
      try (BufferedSink sink = gzip ? Okio.buffer(new GzipSink(payload)) : payload) {
        sink.write(message);
      }
      if (endpoint.grpc()) {
        body.writeByte(gzip ? 1 : 0).writeInt((int) payload.size());
      }
      body.writeAll(payload);
    }

    @Override
    public MediaType contentType() {
      return MediaType.get(endpoint.grpc() ? "application/grpc" : "application/x-protobuf");
    }

    @Override
    public long contentLength() {
      return body.size();
    }

    /** Or OkHttp would resend it unseen, and we must know of each delta that may have counted. */
    @Override
    public boolean isOneShot() {
      return true;
    }

    @Override
    public boolean isDuplex() {
      return endpoint.grpc();
    }

    @Override
    public void writeTo(BufferedSink sink) throws IOException {
      if (isDuplex()) {
        writing = CompletableFuture.runAsync(() -> writeAndClose(sink), threads);
      } else {
        sink.writeAll(body.copy());
      }
    }

    private void writeAndClose(BufferedSink sink) {
      try (sink) {
        sink.write(body.copy(), body.size());
      } catch (IOException e) {
        // The call's own thread reads the reply that ended the stream, or meets the same failure.
      }
    }
  }
}
