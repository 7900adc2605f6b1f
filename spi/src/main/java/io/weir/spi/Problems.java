package io.weir.spi;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Reports problems that may repeat: each is logged once, and kept for a status. Any thread may use
 * it. It holds about a hundred, so nothing from outside can fill the host's log or heap. No method
 * throws, and none logs under a lock.
 *
 * <p>An exporter usually wants {@link ExporterContext#warn}, which reports through its host's.
 */
public final class Problems {
  private static final int MAX_KEPT = 100;
  private static final int MAX_CAUSES = 8;
  private static final String MORE = "There are more problems, which are not shown.";

  private final String loggerName;
  private final Map<Object, String> byKind = new LinkedHashMap<>();

  /** Logs to the {@link System.Logger} of this name. */
  public Problems(String loggerName) {
    this.loggerName = loggerName;
  }

  /** Logs a warning, unless one with the same text has been. */
  public void warn(String message) {
    warn(message, message);
  }

  /**
   * Logs a warning, unless one of an equal kind has been since that kind was last {@link
   * #resolved}.
   */
  public void warn(Object kind, String message) {
    String text;
    synchronized (this) {
      boolean fits = byKind.size() < MAX_KEPT || byKind.containsKey(kind);
      text = fits ? message : MORE;
      if (byKind.putIfAbsent(fits ? kind : MORE, text) != null) {
        return;
      }
    }
    log(Level.WARNING, text);
  }

  /** Forgets a problem that has passed, so that it is logged again if it returns. */
  public synchronized void resolved(Object kind) {
    byKind.remove(kind);
  }

  /** Returns the problems that stand, oldest first. */
  public synchronized List<String> list() {
    return byKind.values().stream().map(Text::printable).toList();
  }

  /** Returns how many stand. */
  public synchronized int count() {
    return byKind.size();
  }

  /** Logs one line, every time, and does not keep it. */
  @SuppressWarnings("EmptyCatch")
  public void log(Level level, String message) {
    try {
      System.Logger logger = System.getLogger(loggerName);
      if (level.getSeverity() >= Level.INFO.getSeverity() && hasStopped(logger)) {
        System.err.println(logger.getName() + " " + level + ": " + Text.printable(message));
      } else {
        logger.log(level, Text.printable(message));
      }
    } catch (RuntimeException | Error e) {
      // The host's logging is someone else's code, and there is nowhere left to report it.
    }
  }

  /** The JDK's own log manager removes every handler as soon as the JVM begins to exit. */
  private static boolean hasStopped(System.Logger logger) {
    return "java.logging".equals(logger.getClass().getModule().getName())
        && System.getProperty("java.util.logging.manager") == null
        && isExiting();
  }

  /** Asks by removing a hook that was never added, which only an exiting JVM refuses. */
  private static boolean isExiting() {
    try {
      Runtime.getRuntime().removeShutdownHook(Thread.currentThread());
      return false;
    } catch (IllegalStateException exiting) {
      return true;
    }
  }

  /** Returns a failure as one line for a user. */
  public static String describe(Throwable failure) {
    try {
      return Text.printable(explain(failure));
    } catch (RuntimeException | LinkageError e) {
      return failure.getClass().getName(); // Its message is its author's code too.
    }
  }

  /** Returns why a file could not be used, as a printable phrase that does not name the file. */
  public static String reason(IOException e) {
    if (e instanceof NoSuchFileException) {
      return "it does not exist";
    }
    if (e instanceof NotDirectoryException) {
      return "it is not a folder";
    }
    if (e instanceof FileAlreadyExistsException) {
      return "another file has that name";
    }
    if (e instanceof AccessDeniedException) {
      return "permission is denied; run as the user who owns it";
    }
    String reason = e instanceof FileSystemException system ? system.getReason() : e.getMessage();
    return Text.printable(Objects.requireNonNullElseGet(reason, e::toString));
  }

  private static String explain(Throwable failure) {
    String message = failure.getMessage();
    boolean forUser =
        failure instanceof SettingException
            || (failure instanceof IOException && !(failure instanceof FileSystemException));
    if (forUser && message != null) {
      return message;
    }
    Throwable root = failure;
    for (int depth = 0; depth < MAX_CAUSES && root.getCause() != null; depth++) {
      root = root.getCause();
    }
    String text = failure.toString();
    if (!text.contains(root.toString())) {
      text += ", caused by " + root;
    }
    if (failure instanceof LinkageError || root instanceof LinkageError) {
      text += ". Check that the jars it needs are beside it, in the versions it was built for.";
    }
    if (root instanceof OutOfMemoryError) {
      text += ". If the heap is full, raise -Xmx; the weir command takes it in WEIR_JAVA_OPTS.";
    }
    return text;
  }
}
