package io.weir.core.internal.host;

/** Makes threads that cannot keep the JVM alive or hold on to their creator's thread locals. */
public final class Threads {
  private Threads() {}

  public static Thread daemon(String name, Runnable task) {
    var thread = new Thread(null, task, name, 0, /* inheritThreadLocals= */ false);
    thread.setDaemon(true);
    return thread;
  }
}
