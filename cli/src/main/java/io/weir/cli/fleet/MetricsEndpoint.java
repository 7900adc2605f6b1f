package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.cli.common.Messages;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import io.weir.spi.Snapshot;
import io.weir.wire.SnapshotJson;
import io.weir.wire.TransferJson;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.net.ConnectException;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.URL;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint that gives snapshots: Weir's from {@code /snapshot}, and any other from its metrics.
 * A failure's message is a phrase that gives the cause and the remedy. One thread at a time.
 *
 * <p>The JDK's newer HttpClient would refuse a host such as {@code prefill_1}, which containers
 * have.
 */
public final class MetricsEndpoint implements Source {
  public static final Duration TIMEOUT = Duration.ofSeconds(10);

  private static final int MAX_JSON_BYTES = 32 << 20;
  private static final int MAX_TEXT_BYTES = 64 << 20;

  // A collector holds this much at worst, in a heap that may be only 128 MiB.
  private static final int MAX_ENGINE_BYTES = 16 << 20;

  private static final String JSON = "application/json";
  private static final String TEXT = "text/plain;version=0.0.4";

  // Parsing hundreds of answers at once would starve the threads that are still receiving theirs.
  private static final Semaphore PARSERS =
      new Semaphore(Runtime.getRuntime().availableProcessors(), /* fair= */ true);

  /**
   * One reading.
   *
   * @param nanos when its first byte came: the nearest time to when it was taken
   * @param receivedNanos when its last byte came; the time after that is not the endpoint's fault
   */
  record Answer(Snapshot snapshot, long nanos, long receivedNanos) {}

  @SuppressWarnings("ArrayRecordComponent") // A body is never compared.
  private record Body(byte[] bytes, boolean gzip, long nanos, long receivedNanos) {
    /**
     * Measures the page first, so that one that is too long is refused before it fills the heap.
     */
    InputStream open(int limit) throws IOException {
      try (InputStream in = unpack()) {
        checkLength(in.skip(limit + 1L), limit);
      }
      return unpack();
    }

    Reader json() throws IOException {
      return new InputStreamReader(open(MAX_JSON_BYTES), UTF_8);
    }

    private InputStream unpack() throws IOException {
      var in = new ByteArrayInputStream(bytes);
      return gzip ? new GZIPInputStream(in, 8192) : in;
    }
  }

  private final URL url;
  private final @Nullable String token;
  private final @Nullable SSLSocketFactory tls;

  // The first answer settles which page is read. Only one of the two has start times, so a change
  // of page would look like a restart, and every old failure like a new one.
  private boolean readsSnapshot;
  private boolean settled;

  // Only an engine's endpoint has others than these.
  private String scheme = "Bearer ";
  private int maxTextBytes = MAX_TEXT_BYTES;

  MetricsEndpoint(URL url, @Nullable String token, @Nullable SSLSocketFactory tls) {
    this.url = url;
    this.token = token;
    this.tls = tls;
    // Beside a path of any other name, a proxy may serve the snapshot of another endpoint.
    this.readsSnapshot = url.getPath().matches(".*/(metrics|snapshot)");
  }

  /** Returns the endpoint of an engine's own metrics, whose URL may have a user and password. */
  static MetricsEndpoint ofEngine(String typed) {
    Address.WithLogin address = Address.parseWithLogin("--engine-metrics", typed);
    var endpoint = new MetricsEndpoint(address.url(), address.login(), null);
    endpoint.scheme = "Basic ";
    endpoint.maxTextBytes = MAX_ENGINE_BYTES;
    return endpoint;
  }

  /** A failure's cause tells what kind it is, and must not be shown. */
  EngineCounters readEngine(Duration timeout) throws IOException, InterruptedException {
    try {
      Body body = get(url, TEXT, System.nanoTime() + timeout.toNanos());
      return EngineCounters.read(body.open(maxTextBytes));
    } catch (IOException e) {
      // The remedies after a semicolon are for those who run top or doctor.
      throw new IOException(withoutToken(explain(e, timeout)).replaceFirst(";.*", ""), e);
    }
  }

  Answer read(Duration timeout) throws IOException, InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    try {
      if (readsSnapshot) {
        try {
          return parse(get(beside("snapshot"), JSON, deadline), /* isSnapshot= */ true);
        } catch (FileNotFoundException e) {
          // The server answered, but not with that page.
          if (settled) {
            throw e;
          }
        }
      }
      return withTransfers(parse(get(url, TEXT, deadline), /* isSnapshot= */ false), deadline);
    } catch (IOException e) {
      throw new IOException(withoutToken(explain(e, timeout)));
    }
  }

  /** A server may repeat what it was sent, so its words reach no message or stack trace raw. */
  private String withoutToken(String why) {
    return token == null ? why : why.replace(token, "***");
  }

  private Answer parse(Body body, boolean isSnapshot) throws IOException, InterruptedException {
    PARSERS.acquire();
    try {
      Snapshot snapshot =
          isSnapshot ? snapshot(body.json()) : MetricsText.read(body.open(maxTextBytes), place());
      EndpointState.checkRows(EndpointState.rows(snapshot));
      readsSnapshot = isSnapshot;
      settled = true;
      return new Answer(snapshot, body.nanos(), body.receivedNanos());
    } finally {
      PARSERS.release();
    }
  }

  private static Snapshot snapshot(Reader json) throws FileNotFoundException {
    try (json) {
      return SnapshotJson.read(json);
    } catch (IOException e) {
      // It is another program's page, or of a later version. The metrics may still do.
      throw new FileNotFoundException(e.getMessage());
    }
  }

  private Answer withTransfers(Answer answer, long deadline) throws InterruptedException {
    if (answer.snapshot().agents().stream().allMatch(agent -> agent.links().isEmpty())) {
      return answer;
    }
    long parsing = System.nanoTime() - answer.receivedNanos();
    try (Reader json = get(beside("transfers"), JSON, deadline + parsing).json()) {
      Snapshot.Builder both = Snapshot.builder().addAll(answer.snapshot());
      TransferJson.read(json).forEach(both::add);
      return new Answer(both.build(), answer.nanos(), System.nanoTime() - parsing);
    } catch (IOException e) {
      // A host's own endpoint, such as Micrometer's, has the same series and no list.
      return answer;
    }
  }

  /** Returns another page of the endpoint. A proxy may need the same prefix and query for it. */
  private URL beside(String page) throws IOException {
    String query = url.getQuery() == null ? "" : "?" + url.getQuery();
    return URI.create(url.toString()).resolve(page + query).toURL();
  }

  /** Returns the host and the port. */
  String place() {
    return url.getHost() + ":" + (url.getPort() < 0 ? url.getDefaultPort() : url.getPort());
  }

  /** Returns the URL without the token or the query. */
  @Override
  public String toString() {
    return Address.shown(url.toString());
  }

  private Body get(URL target, String type, long deadline)
      throws IOException, InterruptedException {
    // To a socket, no time at all means for ever.
    int millis = (int) Math.max(1, NANOSECONDS.toMillis(deadline - System.nanoTime()));
    // Socket timeouts bound neither a name look-up nor an answer that trickles; a thread does.
    var attempt = new FutureTask<>(() -> fetch(target, type, millis));
    RepeatingThread.daemon("weir-request", attempt).start();
    try {
      return attempt.get(millis, MILLISECONDS);
    } catch (TimeoutException e) {
      throw new SocketTimeoutException();
    } catch (ExecutionException e) {
      Throwable cause = Objects.requireNonNull(e.getCause());
      throw cause instanceof IOException io ? io : new IOException(Problems.describe(cause));
    } finally {
      attempt.cancel(true);
    }
  }

  private Body fetch(URL target, String type, int timeoutMillis) throws IOException {
    var http = (HttpURLConnection) target.openConnection();
    if (tls != null && http instanceof HttpsURLConnection https) {
      https.setSSLSocketFactory(tls);
    }
    if (token != null) {
      http.setRequestProperty("Authorization", scheme + token);
    }
    http.setRequestProperty("Accept", type);
    http.setRequestProperty("Accept-Encoding", "gzip");
    http.setRequestProperty("Connection", "close");
    http.setInstanceFollowRedirects(false);
    http.setConnectTimeout(timeoutMillis);
    http.setReadTimeout(timeoutMillis);
    try {
      int status = http.getResponseCode();
      long nanos = System.nanoTime();
      if (status != HttpURLConnection.HTTP_OK) {
        throw new FileNotFoundException(refusal(status, http.getHeaderField("Location")));
      }
      String served = String.valueOf(http.getContentType()).toLowerCase(Locale.ROOT);
      if (served.contains("html") || (type.equals(JSON) && !served.contains("json"))) {
        throw new FileNotFoundException(
            type.equals(JSON) ? "the answer is not JSON" : Exposition.WEB_PAGE);
      }
      byte[] bytes = receive(http, type.equals(JSON) ? MAX_JSON_BYTES : maxTextBytes);
      return new Body(
          bytes, "gzip".equalsIgnoreCase(http.getContentEncoding()), nanos, System.nanoTime());
    } finally {
      http.disconnect();
    }
  }

  /** Stops when cancelled, and refuses a cut answer, whose last value would look like a reset. */
  private static byte[] receive(HttpURLConnection http, int limit) throws IOException {
    InputStream in = http.getInputStream();
    var body = new ByteArrayOutputStream();
    byte[] chunk = new byte[8192];
    for (int count = in.read(chunk); count >= 0 && !Thread.interrupted(); count = in.read(chunk)) {
      checkLength((long) body.size() + count, limit);
      body.write(chunk, 0, count);
    }
    if (body.size() < http.getContentLengthLong()) {
      throw new EOFException();
    }
    return body.toByteArray();
  }

  private static void checkLength(long bytes, int limit) throws IOException {
    if (bytes > limit) {
      throw new IOException("the answer is longer than " + (limit >> 20) + " MiB");
    }
  }

  private String refusal(int status, @Nullable String location) {
    if (status == 401 || status == 403) {
      return "HTTP "
          + status
          + (token == null ? "; give its token with --token-file" : "; it refused the token");
    }
    if (status == 404) {
      return "HTTP 404; check the path, which is usually /metrics";
    }
    if (status / 100 == 3 && location != null) {
      return "it redirects to " + Address.shown(location) + "; give that URL";
    }
    return status < 0 ? "the answer is not HTTP; if it uses TLS, try https://" : "HTTP " + status;
  }

  private String explain(IOException e, Duration timeout) {
    String message = Messages.describe(e);
    if (e instanceof SocketTimeoutException) {
      return "no whole answer within " + Math.max(1, timeout.plusMillis(500).toSeconds()) + " s";
    }
    if (e instanceof UnknownHostException) {
      return "unknown host " + url.getHost();
    }
    if (e instanceof ConnectException) {
      return "nothing is listening; start the agent, or check the port";
    }
    if (e instanceof SSLException) {
      return message.contains("PKIX")
          ? "its certificate is not trusted; give the issuer's with --ca-file"
          : "TLS failed (" + message + "); check the host name, or try http://";
    }
    if (e instanceof EOFException || message.equals("Premature EOF")) {
      return "the answer was cut short";
    }
    if (message.startsWith("Unexpected end of file") || message.startsWith("Connection reset")) {
      return "it closed the connection; if it uses TLS, try https://";
    }
    return message;
  }
}
