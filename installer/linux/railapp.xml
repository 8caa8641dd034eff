<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-railapp">
    <comment>RailApp project</comment>
    <sub-class-of type="application/x-hdf"/>
    <icon name="railapp"/>
    <glob pattern="*.railapp"/>
  </mime-type>
</mime-info>
