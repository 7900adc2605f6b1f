package io.weir.cli.common;

import io.weir.spi.Text;
import java.io.PrintWriter;
import java.util.Objects;
import java.util.logging.Formatter;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;

/**
 * Prints each log message as one line on standard error, until the JVM halts.
 *
 * <p>This is a {@link LogManager} rather than a {@link System.LoggerFinder} so that it also gets
 * the messages of plugins' libraries, which use {@code java.util.logging} directly.
 */
public final class Messages extends LogManager {
  private static final String WEIR = "io.weir";

  /** For the JDK, which creates it by name. */
  public Messages() {}

  /** Does nothing: the JDK calls this from a shutdown hook, while exporters are still closing. */
  @Override
  public void reset() {}

  public static void sendTo(PrintWriter err) {
    Logger root = Logger.getLogger("");
    for (Handler handler : root.getHandlers()) {
      root.removeHandler(handler);
    }
    root.addHandler(new Lines(err));
  }

  public static void verbose(boolean on) {
    Lines.OURS.setLevel(on ? Level.FINE : null);
  }

  /** Drops all log messages from now on, unless verbose ones were asked for. */
  public static void silence() {
    Logger.getLogger("").setLevel(Level.OFF);
  }

  public static boolean isVerbose() {
    return Lines.OURS.isLoggable(Level.FINE);
  }

  /** Prints a message, which may hold a user's text, as one harmless line. */
  public static void print(PrintWriter err, String message) {
    err.println("weir: " + Text.printable(message));
  }

  public static String describe(Throwable e) {
    return Objects.requireNonNullElseGet(e.getMessage(), e::toString);
  }

  private static final class Lines extends Handler {
    // A level lasts only as long as its logger is reachable.
    static final Logger OURS = Logger.getLogger(WEIR);

    private final Formatter formatter = new SimpleFormatter();
    private final PrintWriter err;

    Lines(PrintWriter err) {
      this.err = err;
    }

    @Override
    public void publish(LogRecord record) {
      boolean warning = record.getLevel().intValue() >= Level.WARNING.intValue();
      boolean ours = String.valueOf(record.getLoggerName()).startsWith(WEIR);
      if (!warning && !ours && !isVerbose()) {
        return;
      }
      String line = (warning ? "warning: " : "") + formatter.formatMessage(record);
      Throwable thrown = record.getThrown();
      boolean addsCause = thrown != null && !line.contains(describe(thrown));
      print(err, addsCause ? line + " (" + thrown + ")" : line);
      if (thrown != null && isVerbose()) {
        thrown.printStackTrace(err);
      }
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}
  }
}
