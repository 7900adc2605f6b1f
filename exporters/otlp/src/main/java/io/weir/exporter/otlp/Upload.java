package io.weir.exporter.otlp;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import okhttp3.Interceptor;
import okhttp3.MediaType;
import okhttp3.Protocol;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.BufferedSink;

/**
 * The body of one request. Only the thread that makes the call may use it.
 *
 * <p>Over HTTP/2 a receiver may refuse a message early and then take no more of it, as grpc-java
 * does with one that is too large. There a second thread writes, so that the refusal can be read.
 */
final class Upload extends RequestBody {
  private static final long GRPC_PREFIX_BYTES = 5;

  private final byte[] message;
  private final boolean grpc;
  private final boolean gzip;
  private final Executor threads;
  private boolean duplex;
  private CompletableFuture<Void> writing = CompletableFuture.completedFuture(null);

  Upload(byte[] message, boolean grpc, boolean gzip, Executor threads) {
    this.message = message;
    this.grpc = grpc;
    this.gzip = gzip;
    this.threads = threads;
  }

  /** A network interceptor, since TLS settles the version of HTTP only on connecting. */
  static Response suitProtocol(Interceptor.Chain chain) throws IOException {
    Protocol protocol = requireNonNull(chain.connection()).protocol();
    var upload = (Upload) requireNonNull(chain.request().body());
    upload.duplex = protocol == Protocol.HTTP_2 || protocol == Protocol.H2_PRIOR_KNOWLEDGE;
    return chain.proceed(chain.request());
  }

  @Override
  public MediaType contentType() {
    return MediaType.get(grpc ? "application/grpc" : "application/x-protobuf");
  }

  @Override
  public long contentLength() {
    return message.length + (grpc ? GRPC_PREFIX_BYTES : 0);
  }

  /** Or OkHttp would resend it unseen, and we must know of each delta that may have counted. */
  @Override
  public boolean isOneShot() {
    return true;
  }

  @Override
  public boolean isDuplex() {
    return duplex;
  }

  @Override
  public void writeTo(BufferedSink sink) throws IOException {
    if (duplex) {
      writing = CompletableFuture.runAsync(() -> writeAndClose(sink), threads);
    } else {
      write(sink);
    }
  }

  /** Returns once nothing writes any more, which is soon after the call is canceled. */
  void awaitEnd() {
    writing.join();
  }

  private void writeAndClose(BufferedSink sink) {
    try (sink) {
      write(sink);
    } catch (IOException e) {
      // The call's own thread reads the reply that ended the stream, or meets the same failure.
    }
  }

  private void write(BufferedSink sink) throws IOException {
    if (grpc) {
      sink.writeByte(gzip ? 1 : 0).writeInt(message.length);
    }
    sink.write(message);
  }
}
