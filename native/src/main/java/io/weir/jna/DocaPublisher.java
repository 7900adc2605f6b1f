package io.weir.jna;

import java.io.Closeable;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A share in the process's one DOCA context, which starts with the first publisher and ends with
 * the last. It is here and not in the plugin because this package is loaded once, however many
 * class loaders load the plugin. Thread-safe; while a call blocks inside DOCA, all others wait.
 */
public final class DocaPublisher implements Closeable {
  private static final Object LOCK = new Object();

  /** In use, or unused because DOCA refused to destroy it. */
  private static @Nullable DocaContext shared;

  /** What was last published, for the context to write again after a restart. */
  final List<DocaSeries> series = new ArrayList<>();

  private final DocaContext context;
  private boolean closed;

  private DocaPublisher(DocaContext context) {
    this.context = context;
  }

  /**
   * Loads a library without starting it.
   *
   * @param library as in {@link DocaOptions#of}
   * @throws IOException with the remedy, if it cannot be used
   */
  public static void check(Optional<Path> library) throws IOException {
    DocaLibrary.load(library);
  }

  /**
   * Joins the context, or starts it with these options if there is none.
   *
   * @throws IOException with the remedy, if the library cannot be used or no port is free
   */
  public static DocaPublisher open(DocaOptions options) throws IOException {
    synchronized (LOCK) {
      DocaContext context = shared;
      if (context == null || context.isUnused()) {
        closeShared();
        context = new DocaContext(DocaLibrary.load(options.library), options);
        shared = context;
      }
      var publisher = new DocaPublisher(context);
      context.add(publisher);
      return publisher;
    }
  }

  /** Returns the options in force, which are those of the publisher that started the context. */
  public DocaOptions options() {
    return context.options;
  }

  /** Returns where DOCA serves scrapes, if it does. */
  public Optional<URI> endpoint() {
    return context.endpoint.map(endpoint -> URI.create(endpoint.url() + "/metrics"));
  }

  /** Returns whether the DOCA Telemetry Service was connected at the end of the last cycle. */
  public boolean isConnected() {
    synchronized (LOCK) {
      return context.isConnected();
    }
  }

  /**
   * Writes one value of each series under one timestamp, and flushes. Allocates nothing for series
   * that it has written before. A series that is left out has retired.
   *
   * @param values the value of each series, at its index
   * @throws IOException if something was not delivered; a later call may succeed
   */
  public void publish(List<DocaSeries> current, long[] values) throws IOException {
    write(current, values, null);
  }

  /**
   * Does the same with gauges that may have a fraction.
   *
   * @param totals the value of each counter, at its index
   * @param levels the value of each gauge, at its index
   */
  public void publish(List<DocaSeries> current, long[] totals, double[] levels) throws IOException {
    write(current, totals, levels);
  }

  private void write(List<DocaSeries> current, long[] values, double @Nullable [] levels)
      throws IOException {
    synchronized (LOCK) {
      if (closed) {
        throw new IllegalStateException("The publisher is closed");
      }
      series.clear();
      for (int i = 0; i < current.size(); i++) {
        current.get(i).value = values[i];
        current.get(i).level = levels == null ? (double) values[i] : levels[i];
        series.add(current.get(i));
      }
      context.publish(series);
    }
  }

  /** Gives up this share. Closing twice is harmless. */
  @Override
  public void close() throws IOException {
    synchronized (LOCK) {
      if (!closed) {
        closed = true;
        context.remove(this);
        if (context.isUnused()) {
          closeShared();
        }
      }
    }
  }

  private static void closeShared() throws IOException {
    if (shared != null) {
      shared.close();
      shared = null;
    }
  }
}
