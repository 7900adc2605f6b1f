package io.weir.jna;

import static java.util.Objects.requireNonNull;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The process's one DOCA context, from its first exporter to its last. It is here and not in the
 * plugin because this package is loaded once, however many class loaders load the plugin. One lock
 * guards it, so while a call blocks inside DOCA, all exporters wait.
 *
 * <p>Its one remedy is to destroy the source and start another. That answers trouble that persists,
 * since DOCA is not known to reconnect, and series that have gone, since DOCA cannot forget one.
 * Values are totals and every exporter's latest are written again at once, so a restart neither
 * loses nor repeats anything.
 */
public final class DocaContext {
  private static final long FIRST_PAUSE = TimeUnit.SECONDS.toNanos(1);
  private static final long LONGEST_PAUSE = TimeUnit.SECONDS.toNanos(30);
  private static final int RETIRED_SERIES_ALLOWED = 4096;
  private static final Object LOCK = new Object();

  /** In use, or unused because DOCA refused to destroy it. */
  private static @Nullable DocaContext shared;

  private final DocaOptions options;
  private final Optional<URI> endpoint;
  private final List<Member> exporters = new ArrayList<>();

  private final DocaLibrary library;
  private DocaSource source;

  /** The last cycle's failure. While there is one, a restart is due at {@link #restartAt}. */
  private @Nullable IOException trouble;

  private long restartAt;
  private long pause = FIRST_PAUSE;

  /** Throws for what only the user can mend. A failed call is left to the first cycle to retry. */
  private DocaContext(DocaLibrary library, DocaOptions options) throws IOException {
    this.library = library;
    this.options = options;
    this.endpoint =
        options.ports().isEmpty() ? Optional.empty() : Optional.of(firstFree(options.ports()));
    library.bind();
    source = new DocaSource(library);
    try {
      source.start(options, endpoint);
      checkConnection();
    } catch (IOException e) {
      trouble = e;
      restartAt = System.nanoTime();
    }
  }

  /** Loads a {@linkplain DocaOptions#library library}, and returns why it cannot be used. */
  public static Optional<String> unavailableReason(Optional<Path> library) {
    try {
      DocaLibrary.load(library);
      return Optional.empty();
    } catch (IOException e) {
      return Optional.ofNullable(e.getMessage());
    }
  }

  /**
   * Joins the context, or starts it with these options if there is none.
   *
   * @throws IOException with the remedy, if the library cannot be used or no port is free
   */
  public static Exporter open(ExporterContext host, DocaOptions options) throws IOException {
    synchronized (LOCK) {
      DocaContext context = shared;
      if (context == null || context.exporters.isEmpty()) {
        closeShared();
        context = new DocaContext(DocaLibrary.load(options.library()), options);
        shared = context;
      } else if (!context.options.equals(options)) {
        host.warn(
            "A process has one DOCA context, and another agent started it with other doca.*"
                + " settings, which apply here too. Give every agent the same ones.");
      }
      var exporter = context.new Member(host);
      context.exporters.add(exporter);
      exporter.reportConnection();
      return exporter;
    }
  }

  private static void closeShared() throws IOException {
    if (shared != null) {
      shared.source.close();
      shared = null;
    }
  }

  private void cycle(Member exporter) throws IOException {
    boolean due = trouble != null && System.nanoTime() - restartAt >= 0;
    boolean restarts = due || (source.isRunning() && hasTooManyRetired());
    if (restarts) {
      restart();
    } else if (!source.isRunning()) {
      throw requireNonNull(trouble);
    }
    source.begin();
    if (restarts) {
      exporters.forEach(Member::writeLatest);
    } else {
      exporter.writeLatest();
    }
    source.flush();
    checkConnection();
  }

  private void checkConnection() throws IOException {
    if (options.ipc() && !source.isConnected()) {
      Optional<String> folder = options.socketsFolder().map(path -> Text.quote(path.toString()));
      throw new IOException(
          "Not connected to the DOCA Telemetry Service through "
              + folder.orElse("its usual folder")
              + ". Start the service, or set doca.ipc.sockets.dir to the folder of its sockets,"
              + " where this user must be able to write. Totals arrive once it connects.");
    }
  }

  private boolean hasTooManyRetired() {
    int live = 0;
    for (int i = 0; i < exporters.size(); i++) {
      live += exporters.get(i).liveSeries;
    }
    return source.seriesGiven() - live > Math.max(live, RETIRED_SERIES_ALLOWED);
  }

  private void restart() throws IOException {
    try {
      // No flush: each cycle has had its own, and one that failed here would leave nothing running.
      source.destroy();
      source = new DocaSource(library);
      if (endpoint.isPresent()) {
        firstFree(List.of(endpoint.get().getPort()));
      }
      source.start(options, endpoint);
    } finally {
      pause = Math.min(2 * pause, LONGEST_PAUSE);
      restartAt = System.nanoTime() + pause;
    }
  }

  /**
   * Returns the URL of the first of these ports that is free; 0 stands for any. DOCA binds deep
   * inside a dependency and has no known way to report a busy port, so we try the port first.
   */
  private URI firstFree(List<Integer> ports) throws IOException {
    String refusal = "";
    for (int port : ports) {
      try (var probe = new ServerSocket()) {
        probe.bind(new InetSocketAddress(options.host(), port));
        return URI.create("http://" + options.host() + ":" + probe.getLocalPort());
      } catch (IOException e) {
        refusal = e.getMessage();
      }
    }
    String range = ports.get(0) + (ports.size() == 1 ? "" : "-" + ports.get(ports.size() - 1));
    throw new IOException(
        "DOCA cannot serve on %s:%s: %s.".formatted(options.host(), range, refusal)
            + " Set doca.prometheus.port to a free port or a range, or doca.backends to ipc.");
  }

  /** One agent's exporter. Its latest snapshot is kept, to be written again after a restart. */
  private final class Member implements Exporter {
    private final ExporterContext host;
    private Snapshot latest = Snapshot.builder().build();
    private int liveSeries;

    Member(ExporterContext host) {
      this.host = host;
    }

    @Override
    public void export(Snapshot snapshot) throws IOException {
      synchronized (LOCK) {
        if (!exporters.contains(this)) {
          throw new IllegalStateException("The exporter is closed, and its native memory is gone");
        }
        latest = snapshot;
        try {
          cycle(this);
          trouble = null;
          pause = FIRST_PAUSE;
        } catch (IOException e) {
          if (trouble == null) {
            restartAt = System.nanoTime() + pause;
          }
          trouble = e;
          throw e;
        } finally {
          reportConnection();
        }
      }
    }

    void writeLatest() {
      liveSeries = source.write(latest, host);
    }

    private void reportConnection() {
      if (options.ipc()) {
        host.connected(trouble == null);
      }
    }

    @Override
    public Optional<URI> endpoint() {
      return endpoint.map(url -> url.resolve("/metrics"));
    }

    @Override
    public void close() throws IOException {
      synchronized (LOCK) {
        if (exporters.remove(this) && exporters.isEmpty()) {
          closeShared();
        }
      }
    }
  }
}
