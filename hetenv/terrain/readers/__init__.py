"""From elevation rasters and lidar files to the heights of a `Terrain`. It needs the extra `terrain`."""
