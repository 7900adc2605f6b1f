package io.weir.cli.scrape;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.cli.common.Messages;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.net.URL;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * Fetches whole pages within a time and a length. The JDK's newer HttpClient would refuse a host
 * such as {@code prefill_1}, which containers have.
 */
public final class HttpPages {
  public static final String JSON = "application/json";
  public static final String TEXT = "text/plain;version=0.0.4";

  /** The statuses with which Prometheus's API refuses a query, and says why. */
  private static final Set<Integer> OF_A_QUERY = Set.of(400, 422, 500, 503);

  /**
   * A whole page.
   *
   * @param nanos when its first byte came: the nearest time to when it was made
   * @param receivedNanos when its last byte came; the time after that is not the server's fault
   */
  @SuppressWarnings("ArrayRecordComponent") // A body is never compared.
  public record Body(byte[] bytes, boolean gzip, int limit, long nanos, long receivedNanos) {
    /**
     * Measures the page first, so that one that is too long is refused before it fills the heap.
     */
    public InputStream open() throws IOException {
      try (InputStream in = unpack()) {
        checkLength(in.skip(limit + 1L), limit);
      }
      return unpack();
    }

    /** Opens it for a reader that keeps little of it. */
    public InputStream unpack() throws IOException {
      var in = new ByteArrayInputStream(bytes);
      return gzip ? new GZIPInputStream(in, 8192) : in;
    }
  }

  private final @Nullable String token;
  private final @Nullable SSLSocketFactory tls;
  private final String ifWrongPath;

  /** Takes a bearer token, the sockets to use for TLS, and the remedy for a path that is wrong. */
  public HttpPages(@Nullable String token, @Nullable SSLSocketFactory tls, String ifWrongPath) {
    this.token = token;
    this.tls = tls;
    this.ifWrongPath = ifWrongPath;
  }

  /**
   * Gets a page, or posts a form to an API whose answer is JSON also where it refuses the form.
   *
   * @throws FileNotFoundException if the server answers, but not with such a page
   */
  public Body read(URL url, String type, @Nullable String form, int limit, long deadline)
      throws IOException, InterruptedException {
    // To a socket, no time at all means for ever.
    int millis = (int) Math.max(1, NANOSECONDS.toMillis(deadline - System.nanoTime()));
    // Socket timeouts bound neither a name look-up nor an answer that trickles; a thread does.
    var attempt = new FutureTask<>(() -> fetch(url, type, form, limit, millis));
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

  private Body fetch(URL url, String type, @Nullable String form, int limit, int timeoutMillis)
      throws IOException {
    var http = (HttpURLConnection) url.openConnection();
    if (tls != null && http instanceof HttpsURLConnection https) {
      https.setSSLSocketFactory(tls);
    }
    if (token != null) {
      http.setRequestProperty("Authorization", "Bearer " + token);
    }
    http.setRequestProperty("Accept", type);
    http.setRequestProperty("Accept-Encoding", "gzip");
    http.setRequestProperty("Connection", "close");
    http.setInstanceFollowRedirects(false);
    http.setConnectTimeout(timeoutMillis);
    http.setReadTimeout(timeoutMillis);
    try {
      if (form != null) {
        http.setDoOutput(true);
        http.getOutputStream().write(form.getBytes(UTF_8));
      }
      int status = http.getResponseCode();
      long nanos = System.nanoTime();
      String served = String.valueOf(http.getContentType()).toLowerCase(Locale.ROOT);
      boolean explained = form != null && OF_A_QUERY.contains(status) && served.contains("json");
      InputStream refusal = explained ? http.getErrorStream() : null;
      if (status != HttpURLConnection.HTTP_OK && refusal == null) {
        throw new FileNotFoundException(refusal(status, http.getHeaderField("Location")));
      }
      if (served.contains("html") || (type.equals(JSON) && !served.contains("json"))) {
        throw new FileNotFoundException(
            type.equals(JSON) ? "the answer is not JSON; " + ifWrongPath : Exposition.WEB_PAGE);
      }
      byte[] bytes = receive(http, refusal == null ? http.getInputStream() : refusal, limit);
      boolean gzip = "gzip".equalsIgnoreCase(http.getContentEncoding());
      return new Body(bytes, gzip, limit, nanos, System.nanoTime());
    } finally {
      http.disconnect();
    }
  }

  /** Stops when cancelled, and refuses a cut answer, whose last value would look like a reset. */
  private static byte[] receive(HttpURLConnection http, InputStream in, int limit)
      throws IOException {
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
      return "HTTP 404; " + ifWrongPath;
    }
    if (status / 100 == 3 && location != null) {
      return "it redirects to " + Address.shown(location) + "; give that URL";
    }
    return status < 0 ? "the answer is not HTTP; if it uses TLS, try https://" : "HTTP " + status;
  }

  /** Returns a phrase that gives a failure's cause and, after a semicolon, its remedy. */
  public String explain(IOException e, URL url, Duration timeout) {
    // A server may repeat what it was sent, so its words reach no message or stack trace raw.
    String why = cause(e, url, timeout);
    return token == null ? why : why.replace(token, "***");
  }

  private static String cause(IOException e, URL url, Duration timeout) {
    String message = Messages.describe(e);
    if (e instanceof SocketTimeoutException) {
      return "no whole answer within " + Math.max(1, timeout.plusMillis(500).toSeconds()) + " s";
    }
    if (e instanceof UnknownHostException) {
      return "unknown host " + url.getHost();
    }
    if (e instanceof ConnectException) {
      return "nothing is listening; start it, or check the port";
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
