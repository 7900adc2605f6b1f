package io.weir.engine.aws;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import software.amazon.awssdk.http.Abortable;

/** A body of the synchronous client, which tells a flow of each read. */
final class MeteredStream extends FilterInputStream implements Abortable {
  /** Returns the number of bytes that it moved, or -1 at the end. */
  private interface Read {
    long run() throws IOException;
  }

  private final Flow flow;
  private final byte[] oneByte = new byte[1];
  private long position;
  private long marked;

  MeteredStream(InputStream body, Flow flow) {
    super(body);
    this.flow = flow;
  }

  @Override
  public int read() throws IOException {
    return read(oneByte, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(oneByte[0]);
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    return (int) measure(() -> in.read(buffer, offset, length));
  }

  @Override
  public long skip(long count) throws IOException {
    return measure(() -> in.skip(count));
  }

  private long measure(Read read) throws IOException {
    flow.wanted();
    long bytes;
    try {
      bytes = read.run();
    } catch (IOException | RuntimeException e) {
      flow.failed(e);
      throw e;
    }
    if (bytes < 0) {
      flow.ended();
    } else {
      position += bytes;
      flow.reached(position, /* wantsMore= */ false);
    }
    return bytes;
  }

  @Override
  public synchronized void mark(int limit) {
    in.mark(limit);
    marked = position;
  }

  @Override
  public synchronized void reset() throws IOException {
    in.reset();
    position = marked;
  }

  @Override
  public void close() throws IOException {
    flow.closed();
    in.close();
  }

  /** Without this, aborting a download would read all the rest of it. */
  @Override
  public void abort() {
    flow.closed();
    if (in instanceof Abortable abortable) {
      abortable.abort();
    }
  }
}
