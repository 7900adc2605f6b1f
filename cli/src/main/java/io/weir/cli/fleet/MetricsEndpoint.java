package io.weir.cli.fleet;

import io.weir.cli.fleet.HttpPages.Body;
import io.weir.spi.Snapshot;
import io.weir.wire.SnapshotJson;
import io.weir.wire.TransferJson;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Reader;
import java.net.URI;
import java.net.URL;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint that gives snapshots: Weir's from {@code /snapshot}, and any other from its metrics.
 * A failure's message is a phrase that gives the cause and the remedy. One thread at a time.
 */
public final class MetricsEndpoint implements Source {
  public static final Duration TIMEOUT = Duration.ofSeconds(10);

  private static final int MAX_JSON_BYTES = 32 << 20;
  private static final int MAX_TEXT_BYTES = 64 << 20;

  // A collector holds this much at worst, in a heap that may be only 128 MiB.
  private static final int MAX_ENGINE_BYTES = 16 << 20;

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

  private final URL url;
  private final HttpPages pages;
  private final int maxTextBytes;

  // The first answer settles which page is read. Only one of the two has start times, so a change
  // of page would look like a restart, and every old failure like a new one.
  private boolean readsSnapshot;
  private boolean settled;

  MetricsEndpoint(URL url, @Nullable String token, @Nullable SSLSocketFactory tls) {
    this(url, new HttpPages("Bearer ", token, tls), MAX_TEXT_BYTES);
  }

  private MetricsEndpoint(URL url, HttpPages pages, int maxTextBytes) {
    this.url = url;
    this.pages = pages;
    this.maxTextBytes = maxTextBytes;
    // Beside a path of any other name, a proxy may serve the snapshot of another endpoint.
    this.readsSnapshot = url.getPath().matches(".*/(metrics|snapshot)");
  }

  /** Returns the endpoint of an engine's own metrics, whose URL may have a user and password. */
  static MetricsEndpoint ofEngine(String typed) {
    Address.WithLogin address = Address.parseWithLogin("--engine-metrics", typed);
    var pages = new HttpPages("Basic ", address.login(), null);
    return new MetricsEndpoint(address.url(), pages, MAX_ENGINE_BYTES);
  }

  /** A failure's cause tells what kind it is, and must not be shown. */
  EngineCounters readEngine(Duration timeout) throws IOException, InterruptedException {
    try {
      Body body = pages.get(url, TEXT, maxTextBytes, System.nanoTime() + timeout.toNanos());
      return EngineCounters.read(body.open(maxTextBytes));
    } catch (IOException e) {
      // The remedies after a semicolon are for those who run top or doctor.
      throw new IOException(pages.explain(e, url, timeout).replaceFirst(";.*", ""), e);
    }
  }

  Answer read(Duration timeout) throws IOException, InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    try {
      if (readsSnapshot) {
        try {
          return parse(jsonPage("snapshot", deadline), /* isSnapshot= */ true);
        } catch (FileNotFoundException e) {
          // The server answered, but not with that page.
          if (settled) {
            throw e;
          }
        }
      }
      return withTransfers(
          parse(pages.get(url, TEXT, maxTextBytes, deadline), /* isSnapshot= */ false), deadline);
    } catch (IOException e) {
      throw new IOException(pages.explain(e, url, timeout));
    }
  }

  private Answer parse(Body body, boolean isSnapshot) throws IOException, InterruptedException {
    PARSERS.acquire();
    try {
      Snapshot snapshot =
          isSnapshot
              ? snapshot(body.text(MAX_JSON_BYTES))
              : MetricsText.read(body.open(maxTextBytes), place());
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
    try (Reader json = jsonPage("transfers", deadline + parsing).text(MAX_JSON_BYTES)) {
      Snapshot.Builder both = Snapshot.builder().addAll(answer.snapshot());
      TransferJson.read(json).forEach(both::add);
      return new Answer(both.build(), answer.nanos(), System.nanoTime() - parsing);
    } catch (IOException e) {
      // A host's own endpoint, such as Micrometer's, has the same series and no list.
      return answer;
    }
  }

  /** Returns another page of the endpoint. A proxy may need the same prefix and query for it. */
  private Body jsonPage(String page, long deadline) throws IOException, InterruptedException {
    String query = url.getQuery() == null ? "" : "?" + url.getQuery();
    URL beside = URI.create(url.toString()).resolve(page + query).toURL();
    return pages.get(beside, HttpPages.JSON, MAX_JSON_BYTES, deadline);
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
}
