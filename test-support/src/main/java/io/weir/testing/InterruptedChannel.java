package io.weir.testing;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;

/** A real file, with something happening before one of its positional reads and writes. */
public final class InterruptedChannel extends FileChannel {
  /** What happens. */
  public interface Action {
    /** Lets it happen. */
    void run() throws IOException;
  }

  private final FileChannel real;
  private int longestRead = Integer.MAX_VALUE;
  private int countdown = -1;
  private Action action = () -> {};

  /** Takes over a channel. */
  public InterruptedChannel(FileChannel real) {
    this.real = real;
  }

  /** Makes each read take one word, so that an action can fall in the middle of a copy. */
  public void readWordByWord() {
    longestRead = Long.BYTES;
  }

  /** Runs an action before the call that has this number, counted from 0 and from now. */
  public void before(int call, Action action) {
    this.countdown = call;
    this.action = action;
  }

  /** Returns whether that call has come. */
  public boolean wasInterrupted() {
    return countdown < 0;
  }

  private FileChannel next() throws IOException {
    if (countdown-- == 0) {
      action.run();
    }
    return real;
  }

  @Override
  public int read(ByteBuffer target, long position) throws IOException {
    int limit = target.limit();
    target.limit(target.position() + Math.min(target.remaining(), longestRead));
    int read = next().read(target, position);
    target.limit(limit);
    return read;
  }

  @Override
  public int read(ByteBuffer target) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long read(ByteBuffer[] targets, int offset, int length) {
    throw new UnsupportedOperationException();
  }

  @Override
  public int write(ByteBuffer source, long position) throws IOException {
    return next().write(source, position);
  }

  @Override
  public int write(ByteBuffer source) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long write(ByteBuffer[] sources, int offset, int length) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long size() throws IOException {
    return real.size();
  }

  @Override
  protected void implCloseChannel() throws IOException {
    real.close();
  }

  @Override
  public long position() {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileChannel position(long position) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileChannel truncate(long size) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void force(boolean metaData) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long transferTo(long position, long count, WritableByteChannel target) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long transferFrom(ReadableByteChannel source, long position, long count) {
    throw new UnsupportedOperationException();
  }

  @Override
  public MappedByteBuffer map(MapMode mode, long position, long size) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileLock lock(long position, long size, boolean shared) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileLock tryLock(long position, long size, boolean shared) {
    throw new UnsupportedOperationException();
  }
}
